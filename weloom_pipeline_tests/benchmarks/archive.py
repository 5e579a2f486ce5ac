"""Time people, read, backup, export, restore and forget, through the command and as the page calls them."""

import shutil
import time

from weloom_pipeline.archive.forget_plan import Target, preview
from weloom_pipeline.store.people import list_people, suggested_links
from weloom_pipeline_tests.support.home import Home


def measure(home):
    home, figures = Home(home), {}

    def timed(label, work, *arguments):
        began = time.perf_counter()
        work(*arguments)
        figures[label] = 1000 * (time.perf_counter() - began)

    with home.db() as db:
        friend, *others = [person.person_id for person in list_people(db) if person.person_id]
        timed("list people and suggestions", lambda: (list_people(db), suggested_links(db)))
        timed("preview forgetting the closest contact", preview, db, home.settings, Target("person", [friend]))
    ((message,),) = home.sql("select max(message_id) / 2 from message_rows")
    timed("weloom people", home.run, "people")
    if others:
        timed("weloom people link", home.run, "people", "link", f"p{friend}", f"p{others[-1]}")
    timed("weloom read", home.run, "read", message)
    timed("weloom read --raw", home.run, "read", message, "--raw")
    timed("weloom export", home.run, "export")
    copy = home.root / "copy"
    for label, command in {
        "backup": ["backup"],
        "export --format jsonl": ["export", "--format=jsonl", "--out"],
    }.items():
        timed(f"weloom {label}", home.run, *command, copy)
        (empty := home.root / "restored").mkdir()
        timed(f"weloom restore, after {label}", Home(empty).run, "restore", copy)
        shutil.rmtree(empty)
        copy.unlink()
    timed("weloom forget --message", home.run, "forget", "--message", message, "--yes")
    timed("weloom forget --person, the closest contact", home.run, "forget", "--person", f"p{friend}", "--yes")
    for (chat,) in home.sql("select session_id from sessions order by message_count desc limit 1"):
        timed("weloom forget --chat, the largest left", home.run, "forget", "--chat", chat, "--yes")
    return figures
