"""Time WeLoom beside the plain baseline, in one run on one machine.

uv run python -m weloom_pipeline_tests.benchmarks [--messages N] [--chats N] [--exports FOLDER] [--features ...]
"""

import argparse
import importlib
import json
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import closing, suppress
from pathlib import Path
from statistics import median, quantiles

import psutil

from weloom_pipeline_tests.benchmarks import corpus
from weloom_pipeline_tests.support.home import Home

HERE = Path(__file__).parent
FEATURES = sorted(path.stem for path in HERE.glob("*.py") if "\ndef measure(" in path.read_text(encoding="utf-8"))


def show(label, figure, unit, yardstick=None, name="the baseline"):
    ratio = f"  {figure / yardstick:.3f} of {name}" if yardstick else ""
    print(f"{label:64}{figure:10.2f} {unit:2}{ratio}", flush=True)


def watch(process):
    """Seconds until the process ends, and the peak megabytes of it and its children together."""
    began, peak, watched = time.perf_counter(), 0, psutil.Process(process.pid)
    while True:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in [watched, *watched.children(recursive=True)]))
        with suppress(subprocess.TimeoutExpired):
            assert process.wait(0.05) == 0, process.args
            return time.perf_counter() - began, peak // 2**20


def command(home, *args):
    return watch(home.start(*args, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))


def query_times(home, questions):
    """The median and the 95th percentile, in milliseconds, through one `weloom query -`."""
    times = []
    with home.start("query", "-", "--json", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for question in ["warm up", *questions]:
            began = time.perf_counter()
            print(question, file=process.stdin, flush=True)
            json.loads(process.stdout.readline())
            times.append(1000 * (time.perf_counter() - began))
    return median(times[1:]), quantiles(times[1:], n=20)[-1]


def run_baseline(data, database):
    seconds, _ = watch(subprocess.Popen([sys.executable, HERE / "baseline.py", data, database]))
    with closing(sqlite3.connect(database)) as db:
        like = "select count(*) from cleaned_messages where text like '%备用钥匙%'"
        scan = 1000 * median(timeit.repeat(lambda: db.execute(like).fetchall(), number=1))
    size = database.stat().st_size / 2**20
    database.unlink()
    show("baseline build", seconds, "s")
    show("baseline file", size, "MB")
    show("one LIKE scan", scan, "ms")
    return seconds, size, scan


def small_import(home, number):
    path = home.root / "small.json"
    corpus.write_export(path, 1, False, corpus.records(1, corpus.FILLERS, [0, 1], 50, first=10**8 + 50 * number))
    return command(home, "import", path)[0]


def benchmark(home, options):
    data = options.exports.resolve() if options.exports else home.root / "data"
    if not options.exports:
        corpus.write_corpus(data, options.messages, options.chats, options.group_size)
    home.env["WELOOM_DATA_DIR"] = str(data)
    plain, plain_size, scan = (None,) * 3 if options.no_baseline else run_baseline(data, home.root / "plain")

    seconds, peak = command(home, "build")
    size = sum(path.stat().st_size for path in home.settings.storage_dir.rglob("*") if path.is_file())
    ((count,),) = home.sql("select count(*) from message_rows")
    show(f"build of {count:,} messages", seconds, "s", plain)
    show("its peak memory", peak, "MB")
    show("storage/", size / 2**20, "MB", plain_size)
    show("nothing new", command(home, "build")[0], "s", plain)
    show("50 new messages", small_import(home, 0), "s", plain)

    texts = home.sql(
        "select normalized_content from cleaned_messages where is_kept and message_id % ? = 0", count // 2000 + 1
    )
    questions = [" ".join(text[:24].split()) for (text,) in random.Random(1).choices(texts, k=200)]
    p50, p95 = query_times(home, questions)
    show("query p50", p50, "ms", scan, "a LIKE scan")
    show("query p95", p95, "ms", scan, "a LIKE scan")
    show("query command", median(command(home, "query", "--", question)[0] for question in questions[:5]), "s", plain)
    if options.imports:
        show("slowest import", max(small_import(home, number + 1) for number in range(options.imports)), "s", plain)
        show("query p95 after the imports", query_times(home, questions)[1], "ms", p95, "that before")

    for name in options.features:
        copy = home.root / name
        shutil.copytree(home.settings.storage_dir, copy / "storage")
        for label, milliseconds in importlib.import_module(f"{__package__}.{name}").measure(copy).items():
            show(f"{name}: {label}", milliseconds, "ms")
        shutil.rmtree(copy)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("--messages", type=int, default=1_000_000)
parser.add_argument("--chats", type=int, default=200)
parser.add_argument("--group-size", type=int, default=12)
parser.add_argument("--exports", type=Path, help="a folder of your own exports, in place of the generated ones")
parser.add_argument("--no-baseline", action="store_true", help="for formats or sizes that the baseline cannot read")
parser.add_argument("--imports", type=int, default=0, help="query again after this many small imports")
parser.add_argument("--features", nargs="*", choices=FEATURES, default=[], help="also time these")
with tempfile.TemporaryDirectory() as folder:
    benchmark(Home(Path(folder)), parser.parse_args())
