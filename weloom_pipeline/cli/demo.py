"""The `demo` command: the whole graph on an invented sample, in a folder of its own."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from weloom_pipeline.cli.build import run
from weloom_pipeline.cli.common import clock, say, settings_for
from weloom_pipeline.cli.serve import run_server
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings

app = typer.Typer()

_QUESTION = "外婆的桂花糖藕怎么做"
_MORE_THAN_THE_SAMPLE = 1000
_MISSED = "外婆"
_NEXT = """
Try next
  weloom demo --serve                    the page: people, reports, search and the twin
  cd {folder}
  weloom query "我还欠晓雨什么"          search
  weloom chat --as 外婆                  talk to a twin
  weloom ui                              the graph, in Dagster

For your own chats, stay out of {folder}: run `weloom init`, put exports in data/, then `weloom build`.
If your shell cannot find `weloom`, first run: {activate}"""


@app.command()
def demo(
    context: typer.Context,
    serve: Annotated[bool, typer.Option("--serve", help="Then open the page on the sample.")] = False,
    port: Annotated[int | None, typer.Option(help="The page's port.")] = None,
    use_api: Annotated[bool, typer.Option("--use-api", help="Let your model write the reports and chat.")] = False,
) -> None:
    """Try WeLoom on invented chats, in weloom-demo/. Needs no key and no network."""
    from weloom_pipeline.sample.exports import write_exports
    from weloom_pipeline.sample.folder import FOLDER_NAME, prepare_demo

    settings = prepare_demo(Path.cwd(), port)
    if use_api:
        settings = replace(settings, ai=settings_for(context).ai)
        if not settings.ai.is_configured:
            raise WeLoomError("No model is configured. Set AI_API_KEY in .env, or leave out --use-api.")
    write_exports(settings.data_dir)
    run(settings, "build_and_analyze", {})
    _extract_memories(settings)
    _show(settings)
    if serve:
        run_server(settings)
    else:
        script = Path(sys.executable).with_name("activate")
        say(_NEXT.format(folder=FOLDER_NAME, activate=f'"{script}"' if os.name == "nt" else f'source "{script}"'))


def _extract_memories(settings: Settings) -> None:
    """By rules even with --use-api, since a model would be called once a message."""
    from weloom_pipeline.memory.model import Space
    from weloom_pipeline.memory.queue import extract_pending
    from weloom_pipeline.store.partitions import DEFAULT
    from weloom_pipeline.store.record import opened

    by_rules = replace(settings, memory=replace(settings.memory, use_model=False))
    with opened(settings.db_path) as db:
        extract_pending(Space(db, by_rules, DEFAULT), _MORE_THAN_THE_SAMPLE)


def _show(settings: Settings) -> None:
    from weloom_pipeline.reports.library import read_report
    from weloom_pipeline.sample.script import OWNER_NAME
    from weloom_pipeline.search.searcher import Searcher
    from weloom_pipeline.store.people import find_person
    from weloom_pipeline.store.record import opened, rows

    with opened(settings.db_path) as db:
        chats, messages = rows(db, "select count(*), sum(message_count) from sessions")[0]
        say(f"\n{settings.root} holds {messages:,} messages in {chats} chats. {OWNER_NAME} and the rest are invented.")
        say(f"\nSearch: {_QUESTION}")
        for hit in Searcher(db, settings).messages(_QUESTION, 3):
            say(f"  [m{hit.message_id}] {clock(hit.create_time, settings)}  {hit.speaker}: {hit.text}")
        report = read_report(db, settings, f"p{find_person(db, _MISSED).person_id}")
    say(f"\nFrom the report on {_MISSED}, where each [m…] is a message that `weloom read` opens:")
    for section in report.markdown.split("\n## ")[1:3]:
        title, *lines = filter(None, section.splitlines())
        say("\n    ".join([f"  {title}", *lines[-4:]]))
