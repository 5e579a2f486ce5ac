"""Whatever is done to a file, it is read or refused: nothing else is raised."""

import json
import random

from weloom_pipeline.stages.dry_run import dry_run
from weloom_pipeline_tests.formats import exports

TALK = exports.talk("me: 周六去吗[图片]", "lan: 去", "me: 好")
ODD = [None, True, 0, -1, 1e300, 10**30, "", " ", "²", "9" * 5000, "\ud83d\0", "../x", [], [None], {}, {"a": [1]}]
ROUNDS = 25


def samples():
    documents = [write(TALK) for write in (exports.weflow, exports.chatlab, exports.qq, exports.telegram)]
    documents += [[write(TALK)] for write in (exports.chatgpt, exports.claude, exports.deepseek)]
    documents += [exports.qq(TALK, version=4), {"chats": {"list": [exports.telegram(TALK)]}}]
    return [*documents, exports.qq_chunked(TALK, "qq")["qq/manifest.json"], exports.events(TALK)[0]]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def with_odd_values(rng, document):
    document = json.loads(json.dumps(document))
    for holder, key in rng.sample(list(places(document)), 2):
        holder[key] = rng.choice(ODD)
    return json.dumps(document)


def with_odd_bytes(rng, data):
    data = bytearray(exports.as_bytes(data))
    for _ in range(rng.randint(1, 3)):
        data[rng.randrange(len(data))] = rng.choice([0, 0xFF, ord("9"), rng.randrange(256)])
    return bytes(data)


def test_damaged_files_are_read_or_refused(home):
    rng = random.Random(1)
    packed = exports.zipped({"微信.json": exports.weflow(TALK), **exports.qq_chunked(TALK, "qq")})
    texts = [exports.whatsapp(TALK), exports.chatlab(TALK, jsonl=True), exports.lines(exports.events(TALK))]
    files = []
    for _ in range(ROUNDS):
        files += [("json", with_odd_values(rng, document)) for document in samples()]
        files += [("txt", with_odd_bytes(rng, text)) for text in texts]
        files += [("zip", with_odd_bytes(rng, packed)) for _ in range(6)]
    for number, (suffix, content) in enumerate(files):
        home.write(f"{number}.{suffix}", content)
    summary = dry_run(home.settings)
    assert summary["new"] >= len(TALK)
    assert len(files) / 10 < len(summary["rejected_files"]) < len(files)
