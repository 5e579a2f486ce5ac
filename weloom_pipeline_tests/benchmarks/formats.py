"""How long each export format takes to read, and a dry run beside a built archive."""

import random
import tempfile
from pathlib import Path

from weloom_pipeline.progress import silent
from weloom_pipeline.stages.steps import start_build
from weloom_pipeline_tests.benchmarks.timing import timed
from weloom_pipeline_tests.formats import exports
from weloom_pipeline_tests.support.home import Home

MESSAGES = 100_000


def samples(count):
    """The files of one invented history in each format, made one format at a time."""
    said = exports.history(random.Random(1), count, gaps=(0, 1, 20, 400))

    def runs(size):
        return [(f"c{start}", said[start : start + size]) for start in range(0, count, size)]

    def telegram_account():
        chats = [
            exports.telegram(run) | {"id": at, "type": "private_group"} for at, (_, run) in enumerate(runs(500), 1)
        ]
        return {"result.json": {"chats": {"list": chats}}}

    def conversations(write):
        return {"conversations.json": [write(run, name) for name, run in runs(20)]}

    return {
        "WeFlow": lambda: {"a.json": exports.weflow(said)},
        "WeFlow, zipped": lambda: {"a.zip": exports.zipped({"a.json": exports.weflow(said)})},
        "WeFlow, 20 a file": lambda: {f"{name}.json": exports.weflow(run, group=name) for name, run in runs(20)},
        "QQ": lambda: {"a.json": exports.qq(said)},
        "QQ chunks": lambda: exports.qq_chunked(said, "a"),
        "ChatLab JSONL": lambda: {"a.jsonl": exports.chatlab(said, jsonl=True)},
        "Telegram account": telegram_account,
        "WhatsApp": lambda: {"WhatsApp Chat with 阿岚.txt": exports.whatsapp(said)},
        "ChatGPT": lambda: conversations(exports.chatgpt),
        "Claude": lambda: conversations(exports.claude),
        "DeepSeek": lambda: conversations(exports.deepseek),
        "events": lambda: {"a.jsonl": exports.lines(exports.events(said))},
    }


def measure(home: Path) -> dict[str, float]:
    times = {}
    for label, make in samples(MESSAGES).items():
        with tempfile.TemporaryDirectory() as folder:
            scratch = Home(Path(folder))
            for name, content in make().items():
                scratch.write(name, exports.as_bytes(content))
            times[f"read {MESSAGES:,}: {label}"] = timed(start_build, scratch.settings, [], silent)
    small = home / "small.zip"
    small.write_bytes(exports.zipped(samples(50)["WeFlow"]()))
    times["import --dry-run of a small zip"] = timed(Home(home).run, "import", "--dry-run", small)
    small.unlink()
    return times
