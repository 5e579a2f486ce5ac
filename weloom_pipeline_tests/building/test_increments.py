"""A build costs what changed, and leaves the archive as a clean build would."""

import random

import numpy as np

from weloom_pipeline.stages import audits, weeks
from weloom_pipeline.store.segments import load_index
from weloom_pipeline.vocabulary import WEEK
from weloom_pipeline_tests.support.home import START

DERIVED = "select message_id, reason, quality, clean_text, burst_id, answers_id from message_rows order by 1"


def weekly(count, first=0):
    """Two messages a week."""
    return [
        (
            speaker,
            f"第{week}周{speaker}的话",
            {"createTime": START + week * WEEK + offset, "platformMessageId": f"{week}0{offset}"},
        )
        for week in range(first, first + count)
        for offset, speaker in ((1, "小林"), (9, "me"))
    ]


def indexed(home):
    with home.db() as db:
        index = load_index(db)
    return sorted(index["message_id"][index.is_live].tolist())


def test_unchanged_files_are_not_parsed_and_only_changed_weeks_are_derived(home, monkeypatch):
    monkeypatch.setattr(weeks, "SMALL_SEGMENT", 0)
    home.add_chat("小林", weekly(50))
    home.add_chat("阿岚", weekly(50))
    home.build()
    home.add_chat("小林", weekly(51))
    figures = home.build()
    assert (figures["raw_sessions"]["files unchanged"], figures["raw_sessions"]["rows"]) == (1, 102)
    assert (figures["raw_messages"]["new"], figures["cleaned_messages"]["rows in"]) == (2, 2)
    assert indexed(home) == list(range(1, 203))


def test_many_small_imports_leave_few_segments_and_what_a_rebuild_would(home, monkeypatch):
    monkeypatch.setattr(weeks, "SMALL_SEGMENT", 0)
    for week in random.Random(3).sample(range(16), 16):
        home.add_chat("小林", weekly(2, week), file=f"{week}.json")
        home.build()
    assert len(home.sql("select 1 from segments")) <= 4
    before = home.sql(DERIVED)
    assert indexed(home) == [row[0] for row in before] and len(before) == 34
    home.build(rebuild_all=True)
    assert home.sql(DERIVED) == before and indexed(home) == [row[0] for row in before]


def test_batches_do_not_change_the_result(home, monkeypatch):
    home.add_chat("小林", weekly(40))
    home.add_chat("阿岚", weekly(7))
    monkeypatch.setattr(weeks, "BATCH_ROWS", 20)
    assert home.build()["term_indexes"]["segments"] > 3
    in_batches = home.sql(DERIVED)
    monkeypatch.undo()
    assert home.build(rebuild_all=True)["term_indexes"]["segments"] == 1
    assert home.sql(DERIVED) == in_batches
    assert np.array_equal(indexed(home), np.arange(1, 95))


def test_each_audit_notices_its_fault(home):
    home.add_chat("小林", weekly(2))
    home.build()
    assert not any(audits.examine(home.settings).values())
    home.add_chat("阿岚", weekly(1))
    home.sql("update message_rows set clean_text = '密码是 abc12345' where message_id = 1")
    home.sql("delete from message_rows where message_id = 2")
    home.sql("update accounts set is_owner = 0")
    faults = audits.examine(home.settings)
    assert [check for check, found in faults.items() if not found] == ["the record is intact"]
