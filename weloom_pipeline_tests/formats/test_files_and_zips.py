"""Finding, unzipping and refusing files. All samples are invented."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from weloom_pipeline.errors import BadExport, WeLoomError
from weloom_pipeline.progress import silent
from weloom_pipeline.sources import limits
from weloom_pipeline.stages import steps
from weloom_pipeline.stages.dry_run import dry_run
from weloom_pipeline.stages.parsing import parse_exports
from weloom_pipeline.stages.pending import changed_files, offered_files, read_any
from weloom_pipeline_tests.formats.exports import (
    chatgpt,
    qq_chunked,
    read,
    rejections,
    talk,
    texts,
    weflow,
    whatsapp,
    zipped,
)
from weloom_pipeline_tests.support.commands import typed
from weloom_pipeline_tests.support.home import weflow_export

TALK = talk("me: 周六去吗", "lan: 去")

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes or resource limits")


def refusals(home):
    return {
        file["path"].rpartition("data" + os.sep)[2]: file["reason"] for file in dry_run(home.settings)["rejected_files"]
    }


def with_legacy_name(name, encoding, content):
    """As Windows or macOS pack it: the name's bytes, with no flag that says what they are."""
    written = name.encode(encoding)
    return zipped({"x" * (len(written) - 4) + ".txt": content}).replace(b"x" * (len(written) - 4) + b".txt", written)


def test_zips_are_read_in_place_with_side_files_passed_over(home):
    side = {"user.json": {"id": 1}, "new_kind.json": [1], "chat.html": "<p>", "a.png": "x", "__MACOSX/._c.json": "\0"}
    home.write("chatgpt.zip", zipped({"conversations-000.json": [chatgpt(TALK)], **side}))
    home.write("outer.zip", zipped({"inner.zip": zipped({"conversations-001.json": [chatgpt(TALK, "c2")]})}))
    home.write("qq.zip", zipped(qq_chunked(TALK, "导出/friend_chunked_jsonl")))
    home.write("WhatsApp Chat - 老贺.zip", zipped({"_chat.txt": whatsapp(talk("he: 在")), "01-notes.json": "{"}))
    home.write("gbk.zip", with_legacy_name("与阿岚的 WhatsApp 聊天.txt", "gbk", whatsapp(TALK)))
    home.write("mac.zip", with_legacy_name("与合租小屋的 WhatsApp 聊天.txt", "utf-8", whatsapp(TALK)))
    for name in ("README.txt", "user.json", "texts/avatars.json", "media/files/data.json"):
        home.write(name, "{}")
    home.build()
    assert rejections(home) == {}
    assert home.sql("select platform, display_name, message_count from sessions order by 1, 2") == [
        ("chatgpt", "话题 c1", 2),
        ("chatgpt", "话题 c2", 2),
        ("qq", "阿岚", 2),
        ("whatsapp", "合租小屋", 2),
        ("whatsapp", "老贺", 1),
        ("whatsapp", "阿岚", 2),
    ]
    with home.db() as db:
        assert not changed_files(db, home.settings, offered_files(home.settings))


def test_a_bad_member_costs_only_itself_and_is_named_until_mended(home):
    good, other = weflow(TALK), json.dumps(weflow(talk("he: flipped"), peer="he"))
    files = {"../out.json": other, "cut.json": other[:-5], "flipped.json": other + " ", "good.json": good}
    damaged = zipped(files, zipfile.ZIP_STORED).replace(b"}]} ", b"}]}\n")
    path = home.write("all.zip", damaged)
    home.build()
    assert texts(home) == ["周六去吗", "去"]
    home.build()
    assert {name: reason[:18] for name, reason in rejections(home).items()} == {
        "all.zip/../out.json": "the path '../out.j",
        "all.zip/cut.json": "line 1: it is cut ",
        "all.zip/flipped.json": "the zip is damaged",
    }
    path.write_bytes(zipped({"cut.json": other}))
    home.build()
    assert (rejections(home), len(texts(home))) == ({}, 3)


def test_zips_that_cannot_be_read_say_why(home):
    whole = zipped({"a.json": weflow(TALK)})
    locked = bytearray(whole)
    locked[whole.index(b"PK\1\2") + 8] |= 1
    home.write("locked.zip", bytes(locked))
    home.write("cut.zip", whole[:-30])
    home.write("photos.zip", zipped({"a.png": "x"}))
    home.write("deep.zip", zipped({"2.zip": zipped({"3.zip": whole})}))
    home.write("bzip.zip", zipped({"a.json": weflow(TALK)}, zipfile.ZIP_BZIP2))
    found = {name.split(".zip")[0]: reason for name, reason in refusals(home).items()}
    causes = {"locked": "password", "cut": "incomplete", "photos": "no chat", "deep": "nested", "bzip": "compression"}
    assert {name: cause in found.pop(name) for name, cause in causes.items()} == dict.fromkeys(causes, True)
    assert not found


@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_manifest_cannot_name_a_file_outside_its_folder(home, is_zipped):
    names = ["../secret.jsonl", "chunks/../../secret.jsonl", "..\\secret.jsonl", str(home.root / "s"), "C:\\s", "gone"]
    files = {
        f"{number}/manifest.json": {"chatInfo": {}, "chunked": {"chunks": [{"file": name}]}}
        for number, name in enumerate(names)
    }
    for name, content in ({"all.zip": zipped(files)} if is_zipped else files).items():
        home.write(name, content)
    assert ["outside" in reason for reason in refusals(home).values()] == [True] * 5 + [False]


def test_a_changed_chunk_is_read_again_even_at_the_same_size(home):
    for said in (TALK, [TALK[0], TALK[1]._replace(text="行", number=5)]):
        for name, content in qq_chunked(said, "friend").items():
            home.write(name, content)
        home.build()
    assert sorted(texts(home)) == ["去", "周六去吗", "行"]


@posix_only
def test_links_pipes_and_odd_names(home):
    elsewhere = home.root / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "a.json").write_text(json.dumps(weflow(TALK)))
    (elsewhere / "loop").symlink_to(home.root / "data")
    for name, content in qq_chunked(TALK, "qq").items():
        home.write(name, content)
    data = home.root / "data"
    (data / "qq/chunks/c000001.jsonl").rename(home.root / "chunk")
    (data / "qq/chunks/c000001.jsonl").symlink_to(home.root / "chunk")
    (data / "linked").symlink_to(elsewhere)
    (data / "broken.json").symlink_to(home.root / "missing")
    os.mkfifo(data / "pipe.json")
    home.build()
    assert texts(home) == ["周六去吗", "去"]
    assert rejections(home) == {
        "broken.json": "it is a link to something that is missing",
        "pipe.json": "it is not an ordinary file",
        "qq/manifest.json": "it names 'chunks/c000001.jsonl', which is a link to outside its folder",
    }


def test_a_file_that_vanishes_is_named_and_read_once_it_is_back(home):
    path, settings = home.write("a.json", weflow(TALK)), home.settings
    offered = offered_files(settings)
    path.rename(home.root / "away")
    figures = steps.run_step(settings, "raw_sessions", lambda work: parse_exports(work, offered), silent)
    assert figures["files rejected"] == 1
    (home.root / "away").rename(path)
    home.build()
    assert len(texts(home)) == 2


def test_explicit_paths_are_never_passed_over(home):
    notes, renamed = home.write("notes.txt", "buy rice"), home.write("chat.bak", weflow(TALK))
    summary = dry_run(home.settings, [notes, renamed])
    assert (summary["new"], [file["path"] for file in summary["rejected_files"]]) == (2, [str(notes)])
    with pytest.raises(WeLoomError, match=r"nothing at .*typo\.json"):
        dry_run(home.settings, [home.root / "typo.json"])


@pytest.mark.parametrize("place", ["", "all.zip/"])
def test_a_chat_exported_in_another_form_is_named_unless_its_json_is_there(home, place):
    files = dict.fromkeys(
        ["私聊_小林.html", "群聊_羽毛球.csv", "friend_u_x_20240101_120000.txt", "notes.csv"], "时间,内容"
    )
    files["私聊_小林.json"] = json.dumps(weflow_export("小林", [("小林", "早")]))
    for name, content in ({"all.zip": zipped(files)} if place else files).items():
        home.write(name, content)
    home.build()
    named = rejections(home)
    assert named.keys() == {f"{place}群聊_羽毛球.csv", f"{place}friend_u_x_20240101_120000.txt"}
    assert home.sql("select count(*) from messages") == [(1,)]
    assert all("as JSON" in reason for reason in named.values())


def test_a_whatsapp_chat_is_read_even_under_another_exporters_name(home):
    home.write("私聊_小林.txt", "25/04/2025, 09:15 - 小林: 早\n25/04/2025, 09:16 - 沈知遥: 早呀\n")
    home.build()
    assert not refusals(home) and home.sql("select count(*) from messages") == [(2,)]


def test_a_side_file_does_not_count_as_read(home):
    home.write("notes.txt", "buy rice")
    home.write("empty.json", "")
    home.build()
    with home.db() as db:
        assert (list(rejections(home)), read_any(db, offered_files(home.settings))) == (["empty.json"], False)


def test_members_that_pass_a_limit_only_together(home, monkeypatch):
    monkeypatch.setattr(limits, "ZIP_RATIO_FROM", 500_000)
    home.write("bomb.zip", zipped({f"{number}.json": " " * 400_000 for number in range(2)}))
    assert "limit of 250 times" in refusals(home)["bomb.zip"]


def test_the_limit_on_a_message(home):
    longest = "字" * limits.MESSAGE_CHARACTERS
    assert read(home, weflow(talk(f"me: {longest}")))[1][0].content == longest
    for export in (weflow(talk(f"me: {longest}!")), whatsapp(talk(f"me: {longest}!")), whatsapp(TALK) + "字\n" * 2**21):
        with pytest.raises(BadExport, match="limit of 1,000,000"):
            read(home, export)


def test_the_limit_on_nesting(home):
    def nested(levels):
        return json.dumps(weflow(TALK)).replace('"localId": 1', f'"localId": {"[" * levels}{"]" * levels}')

    assert len(read(home, nested(limits.NESTING - 1))[1]) == 2
    with pytest.raises(BadExport, match="nested more deeply"):
        read(home, nested(200_000))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the data segment, and sparse files")
def test_what_is_past_a_limit_is_refused_under_a_memory_cap(home):
    with home.write("huge.json", "{").open("r+b") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with zipfile.ZipFile(home.root / "data/bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", b" " * (limits.ZIP_RATIO_FROM + 1))
        archive.writestr("good.json", json.dumps(weflow(TALK)))
    home.write("long.json", b'{"session": "' + b"A" * limits.RECORD_BYTES)
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30));"
        "from weloom_pipeline.cli.app import main; main()"
    )
    command = [sys.executable, "-c", script, "import", "--dry-run", "--json"]
    few_threads = {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    summary = json.loads(subprocess.check_output(command, cwd=home.root, env=os.environ | few_threads))
    assert summary["new"] == 2
    assert [file["reason"].partition("limit of ")[2][:6] for file in summary["rejected_files"]] == [
        "32 GB;",
        "128 MB",
        "250 ti",
    ]


def test_a_copy_of_the_archive_is_sent_to_restore(home):
    with pytest.raises(BadExport, match="weloom restore"):
        read(home, '{"format":"weloom-archive","version":1}\n{"_type":"@end"}\n', "all.jsonl")


def test_a_build_that_finds_only_unread_forms_says_to_export_json(home):
    home.write("阿岚.html", "<html></html>")
    home.write("阿岚.txt", "2025-10-09 08:53:20 阿岚\n在吗")
    home.build()
    assert "as JSON" in typed(home, "build").stdout
