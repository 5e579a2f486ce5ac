import sqlite3
from contextlib import closing

import apsw
import pytest
import zstandard
from typer.testing import CliRunner

from weloom_pipeline.archive.reading import originals
from weloom_pipeline.archive.restoring import restore
from weloom_pipeline.cli.app import app
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.search.searcher import Searcher
from weloom_pipeline.store import record
from weloom_pipeline.store.people import find_person
from weloom_pipeline_tests.archive.looking import message_id, texts
from weloom_pipeline_tests.archive.released import CHATS, FOLDER, FORGOTTEN, add_chats


def open_released(home, version, kind):
    content = zstandard.decompress((FOLDER / f"schema-{version}.{kind}.zst").read_bytes())
    path = home.settings.db_path if kind == "sqlite" else home.root / kind
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    if kind != "sqlite":
        restore(home.settings, path)


def add_migration(monkeypatch, folder, script):
    (folder / "next.sql").write_text(script, encoding="utf-8")
    monkeypatch.setattr(record, "MIGRATIONS", [*record.MIGRATIONS, folder])
    monkeypatch.setattr(record, "SCHEMA_VERSION", record.SCHEMA_VERSION + 1)


@pytest.mark.parametrize("kind", ["sqlite", "backup", "jsonl"])
@pytest.mark.parametrize("version", range(1, record.SCHEMA_VERSION + 1))
def test_what_each_release_stored_still_opens_whole(home, version, kind):
    open_released(home, version, kind)
    numbered = home.sql("select message_id, content from messages order by 1")
    assert {text for _, text in numbered} == {text for lines in CHATS.values() for _, text in lines} - {FORGOTTEN}
    add_chats(home)
    home.build()
    assert home.sql("select message_id, content from messages order by 1") == numbered
    assert not any("Kp7731xq" in text for text in texts(home))
    assert home.sql("select count(*) > 0 from memories union all select count(*) > 0 from report_chunks") == [
        (1,),
        (1,),
    ]
    with home.db() as db:
        assert find_person(db, "晚晚").name == "林晚"
        assert b"platformMessageId" in originals(db, message_id(home, "好"))[0].record
        assert Searcher(db, home.settings).messages("爬山")[0].text == "周末去爬山吗"


def test_a_released_schema_is_never_edited(home, tmp_path_factory):
    open_released(home, record.SCHEMA_VERSION, "sqlite")
    listing = "select name, sql from sqlite_schema where name not like 'phrases_%' order by 1"
    with record.opened(tmp_path_factory.mktemp("new") / "weloom.sqlite", create=True) as new:
        assert home.sql(listing) == record.rows(new, listing), "Add a numbered migration instead"


@pytest.mark.parametrize("kind", ["sqlite", "backup", "jsonl"])
def test_the_next_migration_runs_on_old_stores_and_copies(home, kind, monkeypatch, tmp_path_factory):
    add_migration(monkeypatch, tmp_path_factory.mktemp("next"), "alter table sessions add mood text default 'calm'")
    open_released(home, 1, kind)
    assert home.sql("select mood from sessions") == [("calm",), ("calm",)]
    assert home.sql("pragma user_version") == [(record.SCHEMA_VERSION,)]


def test_a_migration_that_fails_leaves_the_store_as_it_was(home, monkeypatch, tmp_path_factory):
    open_released(home, 1, "sqlite")
    add_migration(monkeypatch, tmp_path_factory.mktemp("next"), "delete from message_rows; select no_such_column")
    with pytest.raises(apsw.SQLError):
        home.sql("select 1")
    monkeypatch.undo()
    assert len(texts(home)) == 5


def test_a_store_from_a_newer_release_is_refused_untouched(home, monkeypatch):
    add_chats(home)
    home.build()
    with closing(sqlite3.connect(home.settings.db_path)) as db:
        db.execute(f"pragma user_version = {record.SCHEMA_VERSION + 1}")
    before = home.settings.db_path.read_bytes()
    ended = home.run("forget", "--chat", "林晚", "--yes", check=False)
    assert ended.returncode == 1 and "newer WeLoom" in ended.stderr
    monkeypatch.chdir(home.root)
    for command in (["build"], ["restore", str(home.settings.profile_path)]):
        with pytest.raises(WeLoomError, match="newer WeLoom"):
            CliRunner().invoke(app, command, env=home.env, catch_exceptions=False)
    assert home.settings.db_path.read_bytes() == before
