import random
import shutil
import stat
import subprocess
import sys
import time

import pytest

from weloom_pipeline.archive.backup import back_up
from weloom_pipeline.archive.forget_plan import Target
from weloom_pipeline.archive.forgetting import forget
from weloom_pipeline.archive.restoring import restore
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.progress import silent
from weloom_pipeline.stages import merging, steps
from weloom_pipeline.stages.deriving import clean_messages
from weloom_pipeline_tests.archive.looking import contents, traces
from weloom_pipeline_tests.archive.mishaps import build, run_apart
from weloom_pipeline_tests.support.home import Home

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limits or permission bits")
LINES = [("me" if n % 3 else "林晚", f"第{n}句 zanzibar{n}") for n in range(60)]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """An archive whose first export is deleted, with an overlapping one and a new one waiting."""
    home = Home(tmp_path_factory.mktemp("template"))
    first = home.add_chat("林晚", LINES[:40], file="first.json")
    home.build()
    first.unlink()
    home.add_chat("林晚", LINES[20:], start=1_700_000_600, ids=False)
    home.add_chat("周屿", [("周屿", "火锅订好了"), ("me", "马上到")])
    return home


@pytest.fixture
def growing(template, tmp_path):
    return copy_of(template, tmp_path)


def copy_of(home, folder):
    return Home(shutil.copytree(home.root, folder / "home"))


def state(home):
    """The messages, and how many of them the index holds."""
    assert home.sql("pragma integrity_check") == [("ok",)]
    said = home.sql("select session_id, create_time, is_self, content from messages order by 1, 2")
    assert home.sql("select total(live) from segments") == [(len(said),)]
    return said


def moments(calls, count):
    rng = random.Random(calls)
    return [max(1, int(calls * (part + rng.random()) / count)) for part in range(count)]


def test_a_build_killed_at_any_moment_loses_nothing(growing, tmp_path_factory):
    before, numbered = state(growing), growing.sql("select message_id, content from messages")
    calls = run_apart(build, clean := copy_of(growing, tmp_path_factory.mktemp("clean")))
    assert len(after := state(clean)) == 62
    for moment in moments(calls, 8):
        run_apart(build, growing, killed_at=moment)
        assert state(growing) in (before, after)
    build(growing)
    assert state(growing) == after
    assert set(numbered) < set(growing.sql("select message_id, content from messages"))


def test_a_forget_killed_at_any_moment_is_undone_or_finished_by_the_next_build(growing, tmp_path_factory):
    growing.build()
    before, target = state(growing), Target("chat", [1])
    calls = run_apart(forget, (clean := copy_of(growing, tmp_path_factory.mktemp("clean"))).settings, target)
    stages = set()
    for moment in [calls // 12, *moments(calls, 3), calls - 12]:
        home = copy_of(growing, tmp_path_factory.mktemp("killed"))
        assert not run_apart(forget, home.settings, target, killed_at=moment)
        stages.update(ordered := home.sql("select stage from forgettings"))
        build(home)
        assert state(home) == (state(clean) if ordered else before)
        assert not (ordered and traces(home, "zanzibar", "林晚"))
    assert {("ordered",), ("removed",)} <= stages


def test_a_restore_killed_at_any_moment_can_be_repeated(growing, tmp_path_factory):
    (growing.settings.reports_dir).mkdir()
    (growing.settings.reports_dir / "main_report.md").write_text("# 报告", encoding="utf-8")
    back_up(growing.settings, path := growing.root / "copy.backup")
    calls = run_apart(restore, Home(tmp_path_factory.mktemp("clean")).settings, path)
    for moment in [calls // 2, *range(calls - 14, calls, 2)]:
        home = Home(tmp_path_factory.mktemp("killed"))
        run_apart(restore, home.settings, path, killed_at=moment)
        if not home.settings.db_path.exists():
            restore(home.settings, path)
        assert contents(home) == contents(growing)
        assert (home.settings.reports_dir / "main_report.md").exists()


@posix_only
def test_a_build_that_cannot_grow_its_files_loses_nothing(growing):
    before = state(growing)
    for largest_file in (20_000, 100_000, 300_000):
        assert not run_apart(build, growing, largest_file=largest_file)
        assert state(growing) == before
    build(growing)
    assert len(state(growing)) == 62


def test_a_full_disk_gets_a_plain_message_and_the_next_build_goes_on(growing, tmp_path_factory):
    private = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-ec"]
    disk = tmp_path_factory.mktemp("disk")
    mount = f"mount -t tmpfs -o size=40m none '{disk}'"
    if not shutil.which("unshare") or subprocess.run([*private, mount], capture_output=True).returncode:
        pytest.skip("This system cannot give a test a small disk of its own")
    script = f"""{mount}; cp -a storage '{disk}'; head -c 9000000 /dev/zero > '{disk}/spare'
        cat /dev/zero > '{disk}/filler' 2> /dev/null || rm '{disk}/spare'
        WELOOM_DB_PATH='{disk}/storage/weloom.sqlite' "$0" -m weloom_pipeline build && exit 1
        rm -r storage; cp -a '{disk}/storage' ."""
    before = state(growing)
    growing.add_chat("长文", [("长文", random.Random(n).randbytes(9000).hex()) for n in range(300)])
    ended = subprocess.run([*private, script, sys.executable], cwd=growing.root, capture_output=True, text=True)
    assert ended.returncode == 0 and "disk is full" in ended.stderr and "Traceback" not in ended.stderr, ended.stderr
    assert state(growing) == before
    (growing.root / "data/长文.json").unlink()
    build(growing)
    assert len(state(growing)) == 62


def test_two_first_builds_at_once_import_each_message_once_and_a_killed_one_blocks_neither(home):
    home.add_chat("林晚", LINES)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with home.start("build", **quiet) as killed:
        while killed.poll() is None and not (home.root / "storage/run.id").exists():
            time.sleep(0.01)
        killed.kill()
    with home.start("build", **quiet) as first, home.start("build", **quiet) as second:
        errors = first.stderr.read() + second.stderr.read()
    assert (first.returncode, second.returncode) == (0, 0), errors
    assert len(state(home)) == 60


def stage_two_steps(home):
    steps.start_build(home.settings, [], silent)
    steps.run_step(home.settings, "raw_messages", merging.merge_messages, silent)


@pytest.mark.parametrize("damage", ["deleted", "emptied", "overwritten"])
def test_staging_that_is_lost_between_steps_costs_only_a_new_build(growing, damage):
    before, staging = state(growing), growing.settings.staging_path
    assert run_apart(stage_two_steps, growing)
    if damage == "deleted":
        staging.unlink()
    else:
        whole = staging.read_bytes()
        staging.write_bytes(b"" if damage == "emptied" else whole[:13_000] + random.Random(1).randbytes(len(whole)))
    try:
        assert "status" in steps.run_step(growing.settings, "cleaned_messages", clean_messages, silent)
    except WeLoomError as error:
        assert "Nothing was lost" in str(error)
    assert state(growing) == before
    build(growing)
    assert len(state(growing)) == 62


@posix_only
def test_storage_is_its_owners_alone_after_a_build_or_a_restore(home, tmp_path_factory):
    other = Home(tmp_path_factory.mktemp("other"))
    for each in (home, other):
        (each.root / "storage").mkdir(mode=0o755)
    home.build()
    back_up(home.settings, path := home.root / "copy.backup")
    restore(other.settings, path)
    private = [path, *(place for each in (home, other) for place in (each.settings.storage_dir, each.settings.db_path))]
    assert [stat.S_IMODE(place.stat().st_mode) & 0o077 for place in private] == [0] * 5
