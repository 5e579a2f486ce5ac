import json

import pytest

from weloom_pipeline.cli.build import run
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline_tests.support.home import Home

LINES = [("小林", "周六去看流星雨吗"), ("me", "去")]


def test_a_first_day_with_the_command(home):
    assert "weloom build" in home.run("query", "流星雨", check=False).stderr
    home.run("init")
    (home.root / ".env").write_text("WELOOM_OWNER_NAME=沈知遥\n", encoding="utf-8")
    home.run("init")
    assert "沈知遥" in (home.root / ".env").read_text(encoding="utf-8")

    home.add_chat("小林", LINES)
    home.write("broken.json", '{"session": ')
    first = home.json("build")
    assert first["new"] == 2 and [file["path"][-11:] for file in first["rejected_files"]] == ["broken.json"]
    idle = home.run("build", "--json")
    assert json.loads(idle.stdout)["rejected_files"] == first["rejected_files"] and "Starting" not in idle.stderr

    assert home.json("query", "流星雨")["messages"][0]["text"] == "周六去看流星雨吗"
    census = home.run("inspect", "--json").stdout
    assert json.loads(census)["turns"] == 1 and "流星雨" not in census
    assert "broken.json" in home.run("doctor", check=False).stdout
    (home.root / "data/broken.json").unlink()
    assert home.json("doctor")["ok"]


def test_a_build_fails_when_no_file_can_be_read(home):
    home.write("empty.json", "")
    home.build()
    failed = home.run("build", check=False)
    assert failed.returncode == 1 and "empty.json" in failed.stderr


def test_a_bad_setting_is_named(home):
    home.env["WELOOM_UI_PORT"] = "many"
    assert "WELOOM_UI_PORT" in home.run("inspect", check=False).stderr


def test_a_chinese_folder_works_in_a_locale_that_is_not_utf8(tmp_path):
    home = Home(tmp_path / "我的 聊天")
    home.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    home.add_chat("小林", LINES)
    home.build()
    assert home.json("query", "流星雨")["messages"][0]["text"] == "周六去看流星雨吗"


def test_a_missing_file_is_named_plainly(home):
    stderr = home.run("eval", "recall", "questions.jsonl", check=False).stderr
    assert "questions.jsonl" in stderr and "Errno" not in stderr


def test_a_build_with_a_head_start_imports_and_reports_as_any_other(home):
    home.add_chat("小林", LINES)
    home.write("broken.json", '{"session": ')
    figures = run(home.settings, "build", {}, parse_early=[])
    assert figures["raw_sessions"]["files rejected"] == 1 and figures["serving_store"]["messages added"] == 2
    with pytest.raises(WeLoomError, match="nothing at"):
        run(home.settings, "build", {}, parse_early=[home.root / "gone.json"])
