import hashlib
import json
import shutil
import sqlite3
import threading
import zipfile
from contextlib import closing

import pytest

from weloom_pipeline.archive import people
from weloom_pipeline.archive.backup import back_up
from weloom_pipeline.archive.forget_plan import Target
from weloom_pipeline.archive.forgetting import forget
from weloom_pipeline.archive.open_form import export_archive
from weloom_pipeline.archive.restoring import restore
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.store.record import transaction
from weloom_pipeline_tests.archive.looking import contents, message_id, texts, traces
from weloom_pipeline_tests.support.home import Home

WRITERS = {"backup": back_up, "jsonl": export_archive}
FILES = {
    "person_reports/林晚 p2.md": "# 林晚\r\n爱爬山 [m1]\n".encode(),
    ".api_cache/ab.json": b'{"chats":[]}',
    "x.bin": b"\xff\0",
}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("template"))
    home.add_chat("林晚", [("林晚", "周末去爬山吗\n带\u2028水"), ("me", "密码是 Kp7731xq"), ("林晚", "紫藤开了")])
    home.build()
    forget(home.settings, Target("message", [message_id(home, "紫藤开了")]))
    people.add_alias(home.settings, home.sql("select max(person_id) from people")[0][0], "晚晚")
    home.sql("insert into memory_vectors values (7, 1, 'paid', x'00ff10')")
    home.sql("insert into checkpoints values (5, 0, '{}', null, null, 1)")
    (home.root / ".env").write_text("AI_API_KEY=sk-never-copied-1234\n", encoding="utf-8")
    for name, content in FILES.items():
        (path := home.settings.reports_dir / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return home


@pytest.fixture
def full(template, tmp_path):
    return Home(shutil.copytree(template.root, tmp_path / "full"))


@pytest.fixture
def empty(tmp_path_factory):
    return Home(tmp_path_factory.mktemp("新 folder"))


def written(home, kind):
    WRITERS[kind](home.settings, path := home.root / f"copy.{kind}")
    return path


def assert_refused(empty, path, cause):
    with pytest.raises(WeLoomError, match=cause):
        restore(empty.settings, path)
    assert [path.name for path in empty.root.rglob("*") if path.is_file()] in ([], ["run.lock"])


@pytest.mark.parametrize("kind", WRITERS)
def test_a_copy_restores_every_table_and_file_and_no_key(full, empty, kind):
    path = written(full, kind)
    assert b"sk-never-copied" not in path.read_bytes()
    assert restore(empty.settings, path).messages == 2
    assert contents(empty) == contents(full)
    assert {name: (empty.settings.reports_dir / name).read_bytes() for name in FILES} == FILES
    assert empty.sql("select sum(live) from segments") == [(2,)]
    assert empty.sql("pragma journal_mode") == [("wal",)]

    empty.write("林晚.json", (full.root / "data/林晚.json").read_bytes() + b"\n")
    empty.build()
    assert texts(empty) == texts(full)
    with pytest.raises(WeLoomError, match="never overwrites"):
        restore(empty.settings, path)


def test_the_open_form_is_plain_json_and_survives_an_editor(full, empty):
    path = written(full, "jsonl")
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert (lines[0]["format"], lines[0]["version"], lines[-1]["_type"]) == ("weloom-archive", 1, "@end")
    (block,) = [line for line in lines if line.get("_type") == "raw_blocks"]
    assert [record and record["content"] for record in block["records"]][1:] == ["密码是 Kp7731xq", None]
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert restore(empty.settings, path).messages == 2


def test_an_archive_with_nothing_in_it_is_filled_while_it_is_open(full, empty):
    empty.build()
    with empty.db() as server:
        restore(empty.settings, written(full, "backup"))
        assert server.execute("select count(*) from messages").get == 2


@pytest.mark.parametrize("kind", WRITERS)
def test_a_copy_made_during_writes_shows_one_state(full, empty, kind):
    done = threading.Event()

    def write():
        with full.db() as db:
            while not done.wait(0.001):
                with transaction(db):
                    db.execute("insert into core_personas select 'a', count(*), '', 0 from core_personas")
                    db.execute("insert into memory_extractions select count(*), 'done' from memory_extractions")

    (writer := threading.Thread(target=write)).start()
    try:
        path = written(full, kind)
    finally:
        done.set()
        writer.join()
    restore(empty.settings, path)
    assert empty.sql("select count(*) from core_personas") == empty.sql("select count(*) from memory_extractions")


@pytest.mark.parametrize("kind", WRITERS)
def test_a_damaged_or_cut_copy_changes_nothing(full, empty, kind):
    whole = (path := written(full, kind)).read_bytes()
    last_line = whole.rstrip().rfind(b"\n") + 1
    for broken in (whole[: len(whole) // 2], whole[:last_line], whole.replace("爬山".encode(), "游泳".encode())):
        path.write_bytes(broken)
        assert_refused(empty, path, "damaged|cut short")
    for other in (b"", b"[" * 5000, b'{"event_id": "a"}\n', full.settings.db_path.read_bytes()):
        path.write_bytes(other)
        assert_refused(empty, path, "neither")


def repack(path, change, compression=zipfile.ZIP_STORED, **heading):
    """Alter a backup's files, and give it checksums that fit."""
    with zipfile.ZipFile(path) as packed:
        files = {name: packed.read(name) for name in packed.namelist()}
    manifest = json.loads(files.pop("manifest.json")) | heading
    files |= change(files)
    manifest["files"] = {n: {"size": len(c), "sha256": hashlib.sha256(c).hexdigest()} for n, c in files.items()}
    with zipfile.ZipFile(altered := path.with_suffix(".altered"), "w", compression) as packed:
        for name, content in (files | {"manifest.json": json.dumps(manifest)}).items():
            packed.writestr(name, content)
    return altered


def with_sql(folder, script):
    def change(files):
        (path := folder / "altered.sqlite").write_bytes(files["weloom.sqlite"])
        with closing(sqlite3.connect(path)) as db:
            db.executescript(script)
        return {"weloom.sqlite": path.read_bytes()}

    return change


def test_a_backup_is_not_trusted(full, empty):
    path = written(full, "backup")
    for name in ("../out", "reports/../../out", "reports/..\\out", "reports/C:out", "reports/.env", "reports/nul.md"):
        assert_refused(empty, repack(path, lambda files, name=name: {name: b"x"}), "no part of an archive")
    assert_refused(empty, repack(path, lambda files: {"reports/big": bytes(10**7)}, zipfile.ZIP_DEFLATED), "size")
    assert_refused(empty, repack(path, lambda files: {}, version=2), "newer WeLoom")
    assert_refused(empty, repack(path, lambda files: {"weloom.sqlite": b"junk" * 999}), "damaged")
    for script, cause in {
        "pragma user_version = 99": "newer WeLoom",
        "drop table members": "members",
        "insert into report_chunks values (9, 'main', 0, null, '', '', '', '../../.env', '[]', 0)": "outside",
    }.items():
        assert_refused(empty, repack(path, with_sql(full.root, script)), cause)

    trap = "create trigger trap after update on meta begin delete from message_rows; end"
    restore(empty.settings, repack(path, with_sql(full.root, trap)))
    empty.build()
    assert len(texts(empty)) == 2


def test_an_open_export_cannot_write_outside_or_name_other_tables(full, empty):
    heading = written(full, "jsonl").read_bytes().splitlines(keepends=True)[0]
    for line, cause in {
        b'{"_type":"@file","path":"reports/../../out","text":"x"}\n': "no part of an archive",
        b'{"_type":"@file","path":"weloom.sqlite","text":"x"}\n': "twice",
        b'{"_type":"sqlite_schema","name":"x"}\n': "damaged",
        b'{"_type":"members","chat_id":"one"}\n': "damaged",
    }.items():
        end = json.dumps({"_type": "@end", "sha256": hashlib.sha256(heading + line).hexdigest()}, separators=",:")
        (path := full.root / "made.jsonl").write_bytes(heading + line + end.encode())
        assert_refused(empty, path, cause)


def test_no_file_is_overwritten_unasked(full):
    path = written(full, "backup")
    for write in WRITERS.values():
        with pytest.raises(WeLoomError, match="--force"):
            write(full.settings, path)
        with pytest.raises(WeLoomError, match="archive itself"):
            write(full.settings, full.settings.db_path, may_replace=True)
    back_up(full.settings, path, may_replace=True)


def test_forget_deletes_exports_in_storage_and_names_the_other_copies(full):
    copies = [written(full, kind) for kind in WRITERS]
    export_archive(full.settings, inside := full.settings.storage_dir / "mine.jsonl")
    gone = forget(full.settings, Target("chat", [1]))
    assert (gone.deleted_files, gone.backups) == ([str(inside)], list(map(str, copies)))
    assert all(path.exists() for path in copies)
    assert not traces(full, "Kp7731xq", "周末")
