"""The page as a person uses it, in real Chromium against the real server."""

import json
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from weloom_pipeline.defs.instance import run_job
from weloom_pipeline.sample.exports import write_exports
from weloom_pipeline_tests.page.serving import HOSTILE, person_id, serving
from weloom_pipeline_tests.support.browser import opened_tab
from weloom_pipeline_tests.support.home import Home, weflow_export
from weloom_pipeline_tests.support.model import Reply, event

VIEWS = ("home", "chat", "people", "reports", "search", "memories")
LONG_CHAT = 700


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("analysed"))
    write_exports(home.settings.data_dir)
    home.add_chat("话痨", [("话痨", f"第{number}句") for number in range(LONG_CHAT)])
    lines = [(HOSTILE, f"看这个 {HOSTILE}"), ("me", f"😀😀 marmalade {HOSTILE}")] * 20
    home.add_chat(HOSTILE, lines, file="hostile.json", wxid="wxid_hostile")
    home.build()
    # Playwright may hold this thread's event loop, and Dagster wants one of its own.
    with ThreadPoolExecutor() as pool:
        pool.submit(run_job, home.settings, "analyze").result()
    return home.root


@pytest.fixture
def archive(home, analysed):
    shutil.copytree(analysed / "storage", home.root / "storage", ignore=shutil.ignore_patterns("dagster"))
    return home


@pytest.fixture
def site(archive):
    with serving(archive.settings) as client:
        yield client


def visit(tab, client, path):
    tab.goto(f"{client.base_url}/#/{path}")
    expect(tab.locator("main > *")).to_be_visible()
    expect(tab.locator("[aria-busy]")).to_have_count(0)
    expect(tab.locator(".failure")).to_have_count(0)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_an_empty_archive_explains_exports_and_imports_a_dropped_one(home, tab):
    export = json.dumps(weflow_export("阿青", [("阿青", "周末去看海吧"), ("me", "好呀")]))
    folder, cut = home.root / "导出", home.root / "cut.json"
    (folder / "texts").mkdir(parents=True)
    (folder / "texts/阿青.json").write_text(export, encoding="utf-8")
    (folder / "photo.jpg").write_bytes(b"not a chat")
    cut.write_text(export[:200], encoding="utf-8")
    with serving(home.settings) as client:
        for view in reversed(VIEWS):
            visit(tab, client, view)
        expect(tab.get_by_text("QQChatExporter")).to_be_visible()
        devtools = tab.context.new_cdp_session(tab)
        dragged = {"items": [], "files": [str(folder), str(cut)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            devtools.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 400, "data": dragged})
        expect(tab.locator(".tray progress")).to_be_visible()
        expect(tab.locator(".tray")).to_contain_text("Imported 2 new messages")
        expect(tab.locator("main .rejected")).to_contain_text("cut.json")
        expect(tab.locator("main a.row")).to_contain_text("阿青")
        expect(tab.locator("main")).to_contain_text("not written yet")
        assert sorted(path.name for path in home.settings.data_dir.rglob("*.*") if path.is_file()) == [
            "cut.json",
            "阿青.json",
        ]
        press(tab, "Write them without a model")
        expect(tab.locator("main")).to_contain_text("Every report is up to date")


def test_search_by_keyboard_leads_to_the_message_among_its_neighbours(site, tab):
    visit(tab, site, "home")
    tab.keyboard.press("/")
    expect(tab.get_by_role("searchbox")).to_be_focused()
    tab.keyboard.insert_text("糯米要泡一夜")
    hit = tab.locator(".hit").first
    expect(hit.locator(".words mark").first).to_contain_text("糯米")
    expect(hit.locator(".reasons")).to_contain_text("Exact phrase")
    hit.press("Enter")
    expect(tab.locator(".reader .target")).to_contain_text("藕要挑七个孔的")
    expect(tab.locator(".reader .target")).to_be_in_viewport()
    expect(tab.locator(".reader .target + .line")).to_contain_text("红糖冰糖各一半")
    assert "糯米" not in tab.evaluate("decodeURIComponent(location.href) + document.title")
    tab.keyboard.press("Escape")
    expect(hit).to_be_focused()

    tab.get_by_role("button", name="Said by").click()
    tab.locator(".modal .row", has_text="何静").click()
    expect(tab.locator(".hit", has_text="糯米要泡一夜")).to_have_count(0)


def test_a_citation_in_a_report_opens_its_message_and_back_closes_it(site, tab):
    visit(tab, site, "reports")
    citation = tab.locator(".prose .citation").first
    number = citation.get_attribute("data-message")
    citation.click()
    (message,) = site.get("/archive/messages", params={"ids": number}).json()["messages"]
    expect(tab.locator(".reader .target .bubble")).to_have_text(message["text"])
    assert tab.locator(".reader .line").count() > 10
    tab.go_back()
    expect(tab.locator(".reader")).to_be_hidden()


def test_the_reader_scrolls_to_both_ends_without_a_gap_or_holding_the_whole_chat(site, tab):
    hit = site.get("/archive/search", params={"q": '"第350句"'}).json()["messages"][0]
    visit(tab, site, f"search?m={hit['message_id']}")
    expect(tab.locator(".reader .target")).to_contain_text("第350句")
    for end, top, edge in (("This is where it began", 0, 0), ("The record ends here", 10**6, LONG_CHAT - 1)):
        tab.wait_for_function(
            """([end, top]) => {
                const thread = document.querySelector(".reader .thread");
                thread.scrollTop = top;
                return thread.textContent.includes(end);
            }""",
            arg=[end, top],
        )
        shown = [int(text[1:-1]) for text in tab.locator(".reader .bubble").all_text_contents()]
        assert shown == list(range(shown[0], shown[-1] + 1))
        assert edge in shown
        assert len(shown) < LONG_CHAT * 0.6


def test_a_reply_arrives_bubble_by_bubble_with_evidence_and_can_be_corrected(archive, model, tab):
    first_is_shown = threading.Event()
    pieces = [event("囡囡\n"), event("糯米"), lambda: first_is_shown.wait(30), event("要泡一夜的", "stop")]
    model.script(Reply(body=pieces))
    with serving(archive.settings) as client:
        grandma = person_id(client, "外婆")
        visit(tab, client, "chat")
        tab.get_by_role("button", name="Twin").click()
        tab.locator(".modal .row", has_text="外婆").click()
        expect(tab.locator(".messenger .simulation")).to_be_visible()
        tab.get_by_label("As of").fill("2024-12-31")
        tab.get_by_label("Say something").fill("桂花糖藕怎么做")
        tab.keyboard.press("Enter")
        theirs = tab.locator(".messenger .line:not(.mine, .typing) .bubble")
        expect(theirs).to_have_text(["囡囡"])
        first_is_shown.set()
        expect(theirs).to_have_text(["囡囡", "糯米要泡一夜的"])

        press(tab, "Wouldn't say that")
        tab.locator(".modal textarea").fill("慢慢来")
        press(tab, "Save")
        expect(tab.get_by_role("button", name="Noted")).to_be_disabled()
        (correction,) = client.get("/twin/corrections", params={"person_id": grandma}).json()["corrections"]
        assert correction["better"] == "慢慢来"

        tab.reload()
        expect(theirs).to_have_text(["囡囡", "糯米要泡一夜的"])
        expect(tab.get_by_label("As of")).to_have_value("2024-12-31")
        press(tab, "Trace")
        expect(tab.locator(".grounds .facts")).to_contain_text("Searches")
        tab.get_by_role("button", name="Evidence").click()
        tab.locator(".evidence", has_text="七个孔").first.click()
        expect(tab.locator(".reader .target")).to_contain_text("七个孔")


def test_a_choice_takes_effect_before_anything_else_can_be_typed(site, tab):
    visit(tab, site, "chat")
    tab.get_by_role("button", name="Twin").click()
    at_once = """async (row) => {
        await row.click();
        return [document.querySelector(".messenger h2").textContent, document.querySelector(".modal")];
    }"""
    assert tab.locator(".modal .row", has_text="外婆").evaluate(at_once) == ["外婆", None]


def test_a_memory_is_corrected_keeps_its_history_and_is_deleted(site, tab):
    site.post("/memories", json={"text": "我住在上海徐汇", "kind": "fact", "domain": "personal"}).raise_for_status()
    visit(tab, site, "memories")
    press(tab.locator(".memory"), "Correct")
    tab.locator(".modal textarea").fill(f"我住在杭州 {HOSTILE}")
    press(tab, "Save")
    expect(tab.locator(".memory .words")).to_have_text(f"我住在杭州 {HOSTILE}")
    tab.reload()
    press(tab.locator(".memory"), "History")
    expect(tab.locator(".timeline .words")).to_have_text(["我住在上海徐汇", f"我住在杭州 {HOSTILE}"])
    tab.keyboard.press("Escape")
    press(tab.locator(".memory"), "Delete")
    press(tab.locator(".modal"), "Delete")
    expect(tab.locator(".memory")).to_have_count(0)
    press(tab, "Audit log")
    expect(tab.locator(".audit").first).to_contain_text("Deleted")
    assert site.get("/memories").json()["memories"] == []


def test_markup_in_a_name_or_a_message_stays_text_everywhere(site, tab):
    def stays_text(selector):
        expect(tab.locator(selector).first).to_contain_text(HOSTILE)
        assert tab.evaluate("[document.querySelectorAll('img:not(.brand img)').length, window.hacked]") == [0, None]

    hostile = person_id(site, HOSTILE)
    visit(tab, site, f"people/p{hostile}")
    for selector in (".profile h1", ".legend", ".prose"):
        stays_text(selector)
    press(tab, "Read the chat")
    stays_text(".reader header")
    stays_text(".reader .bubble")
    visit(tab, site, f"chat/p{hostile}")
    tab.get_by_label("Say something").fill(f"marmalade {HOSTILE}")
    press(tab, "Send")
    stays_text(".grounds .evidence")
    stays_text(".conversation")
    visit(tab, site, "search")
    tab.locator(".query input").fill("marmalade")
    stays_text(".hit .words")
    expect(tab.locator(".hit mark").first).to_have_text("marmalade")


def test_two_accounts_are_linked_and_the_person_then_forgotten(site, tab):
    visit(tab, site, f"people/p{person_id(site, '周屿')}")
    press(tab, "Yes, link them")
    press(tab.locator(".modal"), "Link")
    expect(tab.locator(".accounts li")).to_have_count(2)
    expect(tab.locator("aside .row", has_text="周屿")).to_have_count(1)

    press(tab, "Forget this person")
    press(tab.locator(".modal"), "Forget")
    assert site.get("/archive/people", params={"name": "周屿"}).json()["total"] == 1
    tab.get_by_label("cannot be undone").check()
    press(tab.locator(".modal"), "Forget")
    expect(tab.locator(".modal h2")).to_contain_text("messages forgotten")
    expect(tab.locator("aside .row", has_text="周屿")).to_have_count(0)
    assert site.get("/archive/people", params={"name": "周屿"}).json()["total"] == 0


def test_home_does_not_wait_for_the_estimate(site, tab):
    tab.route("**/archive/analysis", lambda _: None)
    tab.goto(str(site.base_url))
    expect(tab.locator("[aria-busy]")).to_have_text(["Checking the reports and working out the cost…"])
    expect(tab.locator("main a.row")).to_have_count(5)
    tab.get_by_role("link", name="Read the main report").click()
    expect(tab.locator(".prose")).to_be_visible()


def test_the_servers_reasons_read_in_chinese(archive, browser):
    archive.settings.data_dir.mkdir(exist_ok=True)
    (archive.settings.data_dir / "cut.json").write_text(json.dumps(weflow_export("青", [("青", "好")]))[:99], "utf-8")
    archive.add_chat("阿青", [("阿青", "周末去看海吧")])
    archive.build()
    with serving(archive.settings) as client, opened_tab(browser, locale="zh-CN") as page:
        visit(page, client, "home")
        expect(page.locator(".rejected span")).to_contain_text("文件不完整")
        visit(page, client, "search")
        page.get_by_role("searchbox").fill("2024年什么时候做的糖藕")
        expect(page.locator(".facts")).to_contain_text("问时间")
        assert not re.search("[a-z]{2}", page.locator(".facts").text_content())
        page.goto(f"{client.base_url}/#/people/p999")
        expect(page.locator(".failure").first).to_contain_text("没有 p999 这个人。详见")


def test_a_chinese_phone_gets_chinese_views_that_fit_once_it_gives_the_token(archive, browser):
    archive.env["WELOOM_SERVER_TOKEN"] = "open-sesame-0123456789"
    phone = {"locale": "zh-TW", "viewport": {"width": 360, "height": 720}, "color_scheme": "dark"}
    with serving(archive.settings) as client, opened_tab(browser, **phone) as page:
        page.goto(str(client.base_url))
        for token, prompt in (("wrong", "请输入"), (archive.env["WELOOM_SERVER_TOKEN"], "口令不对")):
            expect(page.locator(".modal")).to_contain_text(prompt)
            page.locator(".modal input").fill(token)
            page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("沈知遥的记忆")
        overflowing = """[...document.querySelectorAll("main *:not(.table *)")]
            .filter((node) => node.getBoundingClientRect().right > innerWidth + 1).map((node) => node.className)"""
        for view in (*VIEWS, "people/p0"):
            visit(page, client, view)
            assert page.evaluate(overflowing) == [], view
        assert page.faults == []
