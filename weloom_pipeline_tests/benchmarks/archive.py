"""Time people, read, backup, export, restore and forget, through the command and as the page calls them."""

import shutil

from weloom_pipeline.archive.forget_plan import Target, preview
from weloom_pipeline.store.people import list_people, suggested_links
from weloom_pipeline_tests.benchmarks.timing import Timings
from weloom_pipeline_tests.support.home import Home


def measure(home):
    home, figures = Home(home), Timings()
    with home.db() as db:
        friend, *others = [person.person_id for person in list_people(db) if person.person_id]
        figures.time("list people and suggestions", lambda: (list_people(db), suggested_links(db)))
        figures.time("preview forgetting the closest contact", preview, db, home.settings, Target("person", [friend]))
    ((message,),) = home.sql("select max(message_id) / 2 from message_rows")
    figures.time("weloom people", home.run, "people")
    if others:
        figures.time("weloom people link", home.run, "people", "link", f"p{friend}", f"p{others[-1]}")
    figures.time("weloom read", home.run, "read", message)
    figures.time("weloom read --raw", home.run, "read", message, "--raw")
    figures.time("weloom export", home.run, "export")
    copy = home.root / "copy"
    for label, command in {
        "backup": ["backup"],
        "export --format jsonl": ["export", "--format=jsonl", "--out"],
    }.items():
        figures.time(f"weloom {label}", home.run, *command, copy)
        (empty := home.root / "restored").mkdir()
        figures.time(f"weloom restore, after {label}", Home(empty).run, "restore", copy)
        shutil.rmtree(empty)
        copy.unlink()
    figures.time("weloom forget --message", home.run, "forget", "--message", message, "--yes")
    figures.time("weloom forget --person, the closest contact", home.run, "forget", "--person", f"p{friend}", "--yes")
    for (chat,) in home.sql("select session_id from sessions order by message_count desc limit 1"):
        figures.time("weloom forget --chat, the largest left", home.run, "forget", "--chat", chat, "--yes")
    return figures
