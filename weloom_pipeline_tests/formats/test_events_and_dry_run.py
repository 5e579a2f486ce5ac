"""Event files are taken whole or not at all, and a dry run only looks. All samples are invented."""

import json

import pytest

from weloom_pipeline.errors import BadExport
from weloom_pipeline.stages.dry_run import dry_run
from weloom_pipeline_tests.formats.exports import events, lines, read, rejections, talk, texts, weflow

TALK = talk("me: 提醒我浇水", "lan: 记住了", "me: 谢谢")


def counts(summary):
    return summary["new"], summary["duplicate"], summary["conflicting"]


def stored(home):
    return {path: path.read_bytes() for path in (home.root / "storage").rglob("*") if path.is_file()}


def test_events_keep_their_id_role_source_and_category(home):
    first, second, third = events(TALK)
    persona = second | {"event_id": 7, "role": "system", "category": "persona", "text": "你是猫", "source": "a/b"}
    tool = third | {"event_id": "t", "role": "tool", "text": "晴"}
    home.write("history.jsonl", "\ufeff" + lines([first, persona, second, first]) + "\r\n" + lines([third, tool]))
    home.build()
    statement = """
        select session_id, m.source_id, msg_type, content_kind, speaker_role, is_speech
        from messages m join cleaned_messages using (message_id) order by 1, 2"""
    assert home.sql(statement) == [
        ("event:a%2Fb/s1", "7", "system", "persona", "system", 0),
        ("event:web/s1", "s1:0", "user", "text", "self", 1),
        ("event:web/s1", "s1:1", "assistant", "text", "other", 1),
        ("event:web/s1", "s1:2", "user", "text", "self", 1),
        ("event:web/s1", "t", "tool", "other", "system", 0),
    ]


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"occurred_at": "2026-05-02T21:30:00"}, "has no time zone"),
        ({"occurred_at": "yesterday"}, "is not a time"),
        ({"role": "narrator"}, "'narrator' is not one of"),
        ({"category": "dream"}, "'dream' is not one of"),
        ({"event_id": ""}, "may not be empty"),
        ({"text": None}, "unexpected shape"),
    ],
)
def test_a_bad_line_is_named(home, place, change, cause):
    listed = events(TALK)
    listed[place] |= change
    with pytest.raises(BadExport, match=f"^line {place + 2}: .*{cause}"):
        read(home, "\n" + lines(listed), "history.jsonl")


@pytest.mark.parametrize("bad", ["{torn", "# comment", "null", '{"event_id": "x"}'])
def test_a_line_that_is_no_event_is_named(home, bad):
    with pytest.raises(BadExport, match=r"^line 4: "):
        read(home, f"{lines(events(TALK))}{bad}\n", "history.jsonl")


def test_one_id_with_two_contents_refuses_the_whole_file_wherever_the_other_is(home):
    home.write("a.jsonl", lines(events(TALK)))
    home.write("b.jsonl", lines([*events(TALK, "s2"), events(TALK, "s2")[0] | {"session_id": "s9"}]))
    home.write("c.jsonl", lines([*events(TALK, "s3"), events(TALK)[1] | {"role": "user"}]))
    home.build()
    home.write("d.jsonl", lines([*events(TALK, "s4"), events(TALK)[0], events(TALK)[2] | {"text": "改了"}]))
    assert counts(dry_run(home.settings, [home.root / "data/d.jsonl"])) == (3, 1, 1)
    home.build()
    assert rejections(home) == {
        "b.jsonl": "line 4: its event_id has a different content on line 1",
        "c.jsonl": f"line 4: its event_id has a different content on line 2 of {home.root / 'data/a.jsonl'}",
        "d.jsonl": "line 5: its event_id has a different content in the archive",
    }
    assert texts(home) == [one.text for one in TALK]


def test_a_chat_of_another_partition_is_refused_and_its_neighbour_is_not(home):
    home.write("a.jsonl", lines(events(TALK[:2])))
    home.build()
    home.write("b.jsonl", lines(events(TALK)))
    home.write("c.jsonl", lines(events(TALK, "s2")))
    home.env["WELOOM_MEMORY_PERSONA"] = "whale"
    home.build()
    assert "belongs to default/default, not whale/default" in rejections(home)["b.jsonl"]
    assert home.sql("select session_id from sessions join chat_partitions using (chat_id)") == [("event:web/s2",)]
    del home.env["WELOOM_MEMORY_PERSONA"]
    assert home.build()["raw_messages"]["new"] == 1


def test_a_dry_run_foretells_the_import_and_writes_nothing(home):
    home.write("old.json", weflow(TALK[:2]))
    assert counts(dry_run(home.settings)) == (2, 0, 0)
    assert not (home.root / "storage").exists()
    home.build()
    before = stored(home)
    assert counts(dry_run(home.settings)) == (0, 2, 0)

    newer = home.write("new.json", weflow([TALK[0], TALK[1]._replace(text="记住了，周日"), TALK[2]]))
    torn = home.write("torn.json", json.dumps(weflow(TALK))[:-9])
    summary = home.json("import", "--dry-run", newer, torn)
    assert counts(summary) == (1, 1, 1)
    assert [file["path"] for file in summary["rejected_files"]] == [str(torn)]
    assert stored(home) == before
    figures = home.build()["raw_messages"]
    assert counts(figures | figures["dropped"]) == counts(summary)
