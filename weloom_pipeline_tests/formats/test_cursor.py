"""The block-cutting JSON reader against a plain parse."""

import json
import random
import tracemalloc

import pytest
from msgspec import Raw

from weloom_pipeline.errors import BadExport
from weloom_pipeline.sources import jsonio
from weloom_pipeline.sources.document import Document
from weloom_pipeline.sources.files import describe
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK

AWKWARD = ['},{"id"', '}, {"id": 1}', "]}", '"messages": [', "\\", '"', "好", "🎉", "\\ud83d", "\u2028", "\0", "\n"]
HALVES = ["\ud83d", "\ude00"]


def anything(rng, halves, depth=0):
    shape = rng.randrange(7 if depth < 3 else 4)
    if shape < 2:
        return "".join(rng.choices(AWKWARD + halves, k=rng.randrange(6)))
    if shape < 4:
        return rng.choice([None, True, -1.5e-7, 12345678901234567890123, 0])
    if shape == 4:
        return [anything(rng, halves, depth + 1) for _ in range(rng.randrange(4))]
    return {"id": anything(rng, halves, depth + 1), "messages": [{"id": number} for number in range(rng.randrange(4))]}


def document_text(rng):
    halves = HALVES if rng.random() < 0.4 else []
    top = [(f"key{number}", anything(rng, halves)) for number in range(rng.randrange(4))]
    top.append(("messages", [anything(rng, halves, rng.choice([0, 2])) for _ in range(rng.choice([0, 1, 5, 40]))]))
    rng.shuffle(top)
    layout = rng.choice([{"indent": 2}, {"indent": "\t"}, {}, {"separators": (",", ":")}])
    text = json.dumps(dict(top), ensure_ascii=bool(halves) or rng.random() < 0.3, **layout)
    return text.replace("\n", rng.choice(["\n", "\r\n"])).encode()


def plainly(data):
    whole = json.dumps(json.loads(data), ensure_ascii=False)
    return json.loads("".join("\ufffd" if "\ud800" <= letter <= "\udfff" else letter for letter in whole))


def in_blocks(path):
    document = Document(describe(path))
    found = []
    for records, block in document.messages(object):
        assert records == json.loads(block)
        assert 0 < len(records) <= RECORDS_PER_BLOCK
        found += records
    return document, found


def test_any_document_in_any_block_size_reads_as_a_plain_parse_does(tmp_path, monkeypatch):
    path = tmp_path / "any.json"
    for seed in range(500):
        rng = random.Random(seed)
        monkeypatch.setattr(jsonio, "BLOCK_BYTES", rng.choice([1, 7, 50, 300, 2000]))
        data = document_text(rng)
        path.write_bytes(rng.choice([b"", b"\xef\xbb\xbf", b" \n"]) + data + rng.choice([b"", b"\r\n"]))
        expected = plainly(data)
        document, messages = in_blocks(path)
        document.look_further()
        assert messages == expected.pop("messages"), seed
        assert {key: document.field(key, object) for key in expected} == expected, seed


def test_damage_is_refused_exactly_when_a_plain_parse_refuses_it(tmp_path, monkeypatch):
    path, refused = tmp_path / "any.json", 0
    for seed in range(700):
        rng = random.Random(seed)
        monkeypatch.setattr(jsonio, "BLOCK_BYTES", rng.choice([7, 50, 300, 2000]))
        data = json.dumps(json.loads(document_text(rng)), indent=rng.choice([None, 1])).encode()
        at = rng.randrange(1, len(data))
        data = data[:at] + rng.choice([b"", data[at + 1 :], bytes([rng.choice(b',]}"[{:')]) + data[at:]])
        path.write_bytes(data)
        try:
            expected = plainly(data).get("messages", [])
        except ValueError:
            refused += 1
            with pytest.raises(BadExport):
                in_blocks(path)
        else:
            assert in_blocks(path)[1] == expected, seed
    assert 300 < refused < 690


def test_a_block_of_tiny_records_is_split_to_fit_its_references(tmp_path):
    (tmp_path / "tiny.json").write_text(json.dumps({"messages": [{"n": n} for n in range(30_000)]}))
    assert in_blocks(tmp_path / "tiny.json")[1] == [{"n": n} for n in range(30_000)]


def test_a_fault_names_its_line(tmp_path):
    (tmp_path / "bad.json").write_text('{"messages": [\n' + '{"a": 1},\n' * 50_000 + '{"a": oops}]}')
    with pytest.raises(BadExport, match=r"^line 50002: it is not valid JSON"):
        in_blocks(tmp_path / "bad.json")


def test_memory_does_not_grow_with_the_file(tmp_path):
    record = json.dumps({"id": 1, "text": "x" * 300})
    avatars = ",".join(f'"{n}": "{"A" * 50_000}"' for n in range(200))
    (tmp_path / "big.json").write_text(f'{{"avatars": {{{avatars}}}, "messages": [{",".join([record] * 60_000)}]}}')
    tracemalloc.start()
    count = sum(len(records) for records, _ in Document(describe(tmp_path / "big.json")).messages(Raw))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 60_000
    assert peak < 4_000_000
