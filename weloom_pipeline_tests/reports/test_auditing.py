import json

import pytest

from weloom_pipeline.archive.forget_plan import Target
from weloom_pipeline.archive.forgetting import forget
from weloom_pipeline.archive.people import link
from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.llm.outcomes import NotConfigured
from weloom_pipeline.reports.claims import read_claims
from weloom_pipeline.reports.enrich import enrich_profile
from weloom_pipeline.reports.passages import reindex_reports
from weloom_pipeline.reports.personas import estimate_persona, read_persona, write_persona
from weloom_pipeline.reports.why import why
from weloom_pipeline_tests.reports.analysing import (
    SMALL_CHUNKS,
    analyse,
    chatter,
    entries,
    path_of,
    problems,
    report,
    unplug,
)  # fmt: skip
from weloom_pipeline_tests.support.home import START
from weloom_pipeline_tests.support.model import citing, error, prompt_of

PRIVATE = "钥匙藏在鹭芷咖啡馆"


@pytest.fixture
def archive(home, model):
    """The model repeats one private sentence through every round that is shown it."""

    def repeating(request):
        lines = [line for line in prompt_of(request).splitlines() if PRIVATE in line]
        return citing(request) + "".join(f"\n- “{PRIVATE}” {line[line.index('[m') :].split(']')[0]}]" for line in lines)

    home.env |= SMALL_CHUNKS
    home.add_chat("晓雨", [*chatter("晓雨", 200), ("晓雨", PRIVATE)])
    for name in ("阿凯", "何静", "周屿", "外婆", "妈妈", "房东", "同事"):
        home.add_chat(name, chatter(name, 10))
    home.build()
    model.respond = repeating
    analyse(home)
    return home


def traces(home, text):
    return [p.name for p in (home.root / "storage").rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def test_why_walks_from_the_persona_down_to_the_message(archive):
    with archive.db() as db:
        (trail,) = why(db, archive.settings, "鹭芷咖啡", "persona")
        steps, sources = [], trail.sources
        while sources:
            steps.append(sources[0].step)
            sources = sources[0].sources
        assert list(dict.fromkeys(steps)) == ["main", "merge", "read"]
        assert (trail.origin, [message.text for message in trail.messages]) == ("model", [PRIVATE])
        assert trail in why(db, archive.settings, f"m{trail.messages[0].message_id}", limit=50)
        pasted = next(line for line in report(archive, "persona").splitlines() if PRIVATE in line)
        assert why(db, archive.settings, pasted, "persona") == [trail]
        assert why(db, archive.settings, "最早一条")[0].origin == "rule"
        with pytest.raises(NotFound):
            why(db, archive.settings, "没人说过")
        with pytest.raises(WeLoomError, match="a few words"):
            why(db, archive.settings, "[m1][m2]")
    rounds = archive.settings.reports_dir.glob("merge_rounds/round_1/*.md")
    assert any(PRIVATE in path.read_text(encoding="utf-8") for path in rounds)


def test_the_doctor_finds_each_fault_and_an_edit_is_never_lost(archive):
    assert not problems(archive)
    path_of(archive, "妈妈").write_bytes(b"\xef\xbb\xbf" + report(archive, "妈妈").replace("\n", "\r\n").encode())
    path_of(archive, "阿凯").unlink()
    path_of(archive, "何静").write_text(report(archive, "何静") + "- 我加的一句 [m99999]\n", encoding="utf-8")
    (archive.settings.reports_dir / "person_reports/p999.md").write_text("# ?", encoding="utf-8")
    archive.sql("delete from report_chunks where display_name = '周屿'")
    archive.add_chat("外婆", chatter("外婆", 12))
    archive.build()
    assert problems(archive) == {
        ("missing", "阿凯"), ("edited", "何静"), ("false citation", "何静"), ("unindexed", "何静"),
        ("unindexed", "周屿"),
        ("unindexed", "person_reports/p999.md"), ("stale", "外婆"), ("stale", "沈知遥"),
    }  # fmt: skip
    reindex_reports(archive.settings)
    assert ("unindexed", "周屿") not in problems(archive)

    analyse(archive)
    assert "我加的一句" in report(archive, "何静")
    archive.add_chat("何静", chatter("何静", 12))
    archive.build()
    analyse(archive)
    assert problems(archive) == {("unindexed", "person_reports/p999.md")}
    (kept,) = archive.settings.reports_dir.glob("work/set_aside/*")
    assert "我加的一句" in kept.read_text(encoding="utf-8")


def test_forgetting_leaves_no_trace_and_keeps_what_else_was_paid_for(archive, model):
    person = entries(archive)["晓雨"].person_id
    write_persona(archive.settings, person)
    path_of(archive, "晓雨").write_text(report(archive, "晓雨") + "改过", encoding="utf-8")
    archive.add_chat("晓雨", [*chatter("晓雨", 200), ("晓雨", PRIVATE), ("me", "后来又说的话")])
    archive.build()
    analyse(archive)
    assert len(traces(archive, PRIVATE)) > 10
    ((message_id,),) = archive.sql("select message_id from messages where content = ?", PRIVATE)

    forget(archive.settings, Target("message", [message_id]))
    assert traces(archive, PRIVATE) == []
    assert set(entries(archive)) == {"阿凯", "何静", "周屿", "外婆", "妈妈", "房东", "同事"}
    model.requests.clear()
    analyse(archive)
    assert len(model.requests) <= 7
    assert not problems(archive)

    forget(archive.settings, Target("person", [person]))
    assert traces(archive, "晓雨") == []


def test_linked_accounts_share_one_report_and_equal_names_do_not(home, model):
    for wxid in ("wxid_a", "wxid_b"):
        home.add_chat("周屿", chatter(wxid, 10), file=f"{wxid}.json", wxid=wxid)
    home.build()
    analyse(home)
    folder = home.settings.reports_dir / "person_reports"
    people = [int(path.stem[1:]) for path in folder.iterdir()]
    assert len(people) == 2
    link(home.settings, people)
    model.requests.clear()
    analyse(home)
    assert (len(list(folder.iterdir())), entries(home)["周屿"].messages, len(model.requests)) == (1, 20, 3)
    assert not problems(home)


def test_a_contacts_persona_is_priced_and_knows_only_their_chats(archive, model):
    later = {"createTime": START + 10**5}
    lines = [("me", "他不在时说的话"), ("老陈", "我周六有空去爬山", later), ("me", "那就周六见面")]
    archive.add_chat("爬山群", lines, wxid="1@chatroom")
    archive.build()
    people = dict(archive.sql("select name, person_id from people"))
    with pytest.raises(WeLoomError, match="budget"):
        archive.env["WELOOM_REPORT_BUDGET_TOKENS"] = "10"
        write_persona(archive.settings, people["阿凯"])
    del archive.env["WELOOM_REPORT_BUDGET_TOKENS"]
    for name, calls in (("阿凯", 1), ("老陈", 2)):
        model.requests.clear()
        assert estimate_persona(archive.settings, people[name]).calls == calls
        entry = write_persona(archive.settings, people[name])
        assert (len(model.requests), len(entry.source_chats)) == (calls, 1)
        assert not any(text in model.sent for text in (PRIVATE, "晓雨", "他不在时"))
        with archive.db() as db:
            assert read_claims(read_persona(db, archive.settings, people[name]))
            assert read_persona(db, archive.settings, people[name], entry.source_until - 1) is None


def test_the_style_profile_is_enriched_only_by_what_its_messages_bear_out(home, model):
    home.add_chat("晓雨", [("晓雨", "别人的话不发送"), ("me", "我住在杭州运河边上")])
    home.build()

    def enrichment():
        enrich_profile(home.settings)
        profile = json.loads(home.settings.profile_path.read_bytes())
        assert profile["habits"]["median_length"] == 9
        return profile["enrichment"]

    model.respond = lambda request: "不是 JSON"
    assert enrichment()["writer"] == "local"
    model.respond = lambda request: error(500)
    assert "500" in enrichment()["cause"]
    claimed = [("住在“杭州”", "m1"), ("住在“北京”", 1), ("养猫", 7)]
    facts = "".join(json.dumps({"text": text, "evidence": [number]}) + "," for text, number in claimed)
    model.respond = lambda request: f'```json\n{{"facts": [{facts}]}}\n```'
    assert enrichment()["facts"] == [{"text": "住在“杭州”", "message_ids": [2]}]
    assert "别人的话" not in model.sent
    unplug(home)
    with pytest.raises(NotConfigured):
        enrich_profile(home.settings)
