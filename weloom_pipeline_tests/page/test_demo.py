import pytest
from typer.testing import CliRunner

from weloom_pipeline.cli.app import app
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.sample.exports import write_exports
from weloom_pipeline.sample.folder import prepare_demo
from weloom_pipeline.sample.script import read_scripts
from weloom_pipeline.store.record import opened, rows


def test_the_demo_keeps_to_its_folder_calls_no_model_and_runs_twice(home, model, monkeypatch):
    mine = home.root / "mine"
    home.env |= {"WELOOM_DB_PATH": str(mine / "a.sqlite"), "WELOOM_DATA_DIR": str(mine), "WELOOM_HOME": str(mine)}
    home.env |= {"AI_API_KEY": "sk-test", "EMBEDDING_MODEL": "e", "EMBEDDING_BASE_URL": model.base_url}
    (home.root / ".env").write_text(f"WELOOM_REPORTS_DIR={mine}\nnot a setting\n", encoding="utf-8")

    monkeypatch.chdir(home.root)
    first = home.run("demo").stdout
    second = CliRunner().invoke(app, ["demo"], env=home.env, catch_exceptions=False).stdout

    assert first == second
    assert "invented" in first
    search, report = first.split("Search:")[1].split("From the report")
    assert "糯米要泡一夜" in search
    assert report.count("[m") > 3
    assert model.requests == []
    assert sorted(path.name for path in home.root.iterdir()) == [".env", "weloom-demo"]
    with opened(home.root / "weloom-demo/storage/weloom.sqlite") as db:
        assert rows(db, "select count(*) > 5 from memories") == [(1,)]


def test_the_demo_leaves_a_folder_that_is_not_its_own(tmp_path):
    (tmp_path / "weloom-demo").mkdir()
    (tmp_path / "weloom-demo/.env").write_text("AI_API_KEY=mine", encoding="utf-8")
    with pytest.raises(WeLoomError, match="did not put there"):
        prepare_demo(tmp_path)
    assert (tmp_path / "weloom-demo/.env").read_text(encoding="utf-8") == "AI_API_KEY=mine"


def test_the_demo_run_from_inside_its_folder_uses_that_folder(tmp_path):
    root = prepare_demo(tmp_path).root
    assert prepare_demo(root).root == root


def test_every_line_of_the_sample_arrives_in_order_with_its_secrets_masked(home):
    write_exports(home.settings.data_dir)
    home.build()
    scripts = list(read_scripts())
    for script in scripts:
        times = [bubble.time for bubble in script.bubbles]
        assert times == sorted(times), script.key
    assert home.sql("select count(*) from messages") == [(sum(len(script.bubbles) for script in scripts),)]
    kinds = {kind for (kind,) in home.sql("select distinct content_kind from cleaned_messages")}
    assert kinds >= {"text", "reply", "voice", "image", "link", "file", "payment", "sticker"}
    text = "\n".join(text for (text,) in home.sql("select normalized_content from cleaned_messages"))
    assert not any(secret in text for secret in ("582916", "13800138000", "Zhiyao@2024x"))
    assert home.sql("select platform from accounts where name = '周屿' order by 1") == [("qq",), ("wechat",)]
