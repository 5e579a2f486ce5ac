import json
import shlex
from pathlib import Path

import pytest
from dagster import AssetKey
from typer.testing import CliRunner

from weloom_pipeline.cli.app import app
from weloom_pipeline.defs.instance import open_instance, run_job
from weloom_pipeline.defs.status_board import BOARD
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline_tests.archive.looking import message_id, texts, traces

LIN = [("林晚", "周末去爬山吗\x1b[2J"), ("me", "密码是 Kp7731xq"), ("林晚", "钥匙在紫藤架下"), ("me", "记住了")]


@pytest.fixture
def weloom(home, monkeypatch):
    """The command, without the second that a process takes to start."""
    home.add_chat("林晚", LIN)
    home.add_chat("周屿", [("周屿", "火锅订好了吗"), ("me", "订好了，七点")])
    home.build()
    monkeypatch.chdir(home.root)

    def run(line):
        ended = CliRunner().invoke(app, shlex.split(line), env=home.env, catch_exceptions=False)
        assert ended.exit_code == 0, ended.output
        return json.loads(ended.stdout) if "--json" in line else ended.output

    return run


def test_read_shows_masked_neighbours_and_raw_shows_the_original(home, weloom):
    number = message_id(home, "密码是 Kp7731xq")
    shown = weloom(f"read m{number} --context 1")
    assert f"> [m{number}] 2023-11-15 06:13 沈知遥" in shown and "爬山" in shown and "紫藤" in shown
    assert not any(text in shown for text in ("Kp7731xq", "记住了", "\x1b"))
    assert weloom(f"read '[Ｍ{number}]' --context 1") == weloom(f"read {number} --context 1") == shown
    assert json.loads(weloom(f"read {number} --raw"))["content"] == "密码是 Kp7731xq"
    assert weloom(f"read {number} --raw --json")["record"]["isSend"] == 1
    for missing in ("m999", "9" * 30, "'or 1=1'"):
        with pytest.raises(WeLoomError, match="no message"):
            weloom(f"read {missing}")


def test_an_event_is_read_and_forgotten_by_its_id(home, weloom):
    fields = {"role": "user", "source": "notes", "session_id": "s", "occurred_at": "2026-06-01T20:00:00+08:00"}
    events = [{"event_id": event_id, "text": f"事件 {event_id}", **fields} for event_id in ("notes:1", "1", "notes:3")]
    home.write("events.jsonl", "\n".join(map(json.dumps, events)))
    home.build()
    assert weloom("read notes:1 --raw --json")["record"]["event_id"] == "notes:1"
    with pytest.raises(WeLoomError, match="could be"):
        weloom("read 1")
    weloom("forget --message notes:1 --yes")
    home.write("again.jsonl", "\n".join(map(json.dumps, events)))
    home.build()
    assert not traces(home, "notes:1") and "事件 notes:3" in texts(home)


def test_forget_says_what_goes_and_needs_a_yes(home, weloom):
    assert "4 message(s)" in weloom("forget --person 林晚 --dry-run")
    with pytest.raises(WeLoomError, match="--yes"):
        weloom("forget --chat 林晚")
    assert len(texts(home)) == 6
    assert "林晚.json" in weloom("forget --chat 林晚 --yes")
    assert "already forgotten" in weloom("forget --chat 林晚 --yes")
    assert "f1" in weloom("forget --list")
    weloom("forget --lift f1")
    home.build()
    assert len(texts(home)) == 6


def test_a_forgotten_contact_leaves_the_reports_and_dagster_and_a_namesake_stays(home, weloom):
    home.add_chat("周屿", [("周屿", "同名的人说空调修好了"), ("me", "那就好，谢谢")], wxid="wxid_2", file="other.json")
    run_job(
        home.settings,
        "build_and_analyze",
        {"raw_sessions": {"paths": [str(path) for path in home.root.glob("data/*")]}},
    )
    assert any("dagster" in place for _, place in traces(home, "林晚"))
    weloom("forget --person 林晚 --yes")
    assert not traces(home, "林晚", "紫藤")
    weloom("forget --chat wechat:wxid_2 --yes")
    with open_instance(home.settings) as instance:
        (left,) = instance.get_dynamic_partitions(BOARD)
        assert left.startswith("周屿") and instance.get_materialized_partitions(AssetKey(BOARD)) == {left}
        assert instance.all_logs(instance.get_runs()[0].run_id)


def test_reply_samples_overwrite_only_themselves_and_go_with_a_forget(home, weloom):
    (default,) = weloom("export --json")["files"]
    assert default["samples"] == 3 and "Kp7731xq" not in Path(default["path"]).read_text(encoding="utf-8")
    (home.root / "lin.test.jsonl").write_text("mine", encoding="utf-8")
    command = "export --format openai --as 林晚 --out lin.jsonl"
    with pytest.raises(WeLoomError, match="--force"):
        weloom(command)
    assert weloom(f"{command} --force") == weloom(command)
    gone = weloom("forget --chat 林晚 --yes --json")
    assert (gone["deleted_files"], len(gone["backups"])) == ([default["path"]], 2)
    assert not traces(home, "紫藤")


def test_people_commands(weloom):
    assert [person["name"] for person in weloom("people --json")["people"]] == ["沈知遥", "林晚", "周屿"]
    weloom("people alias 周屿 老周")
    assert "林晚 (also 老周): 3 messages in 2 chat(s)" in weloom("people link 林晚 老周")
    with pytest.raises(WeLoomError, match="wechat:wxid_周屿"):
        weloom("people unlink 林晚")
    assert weloom("people unlink wechat:wxid_周屿 --json")["person"]["aliases"] == ["老周"]
    assert "wxid_林晚" in weloom("people link me 林晚")
    assert "wxid_林晚" not in weloom("people owner --not wxid_林晚")


def test_a_restored_archive_knows_an_owner_whom_only_a_setting_named(home, weloom):
    home.env["WELOOM_OWNER_NAME"] = "Zhiyao"
    home.write("WhatsApp Chat with Sam.txt", "25/03/2024, 09:00 - Sam: Chess?\n25/03/2024, 09:01 - Zhiyao: Sure\n")
    home.build()
    weloom("export --format JSONL --out all.jsonl")
    del home.env["WELOOM_OWNER_NAME"]
    (home.root / "storage").rename(home.root / "old")
    assert weloom("restore all.jsonl --json")["messages"] == 8
    assert home.sql("select is_self from messages where content = 'Sure'") == [(1,)]
    assert weloom("backup . --json")["path"].endswith(".backup")
