"""What every command shares: settings, JSON output and the progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated

import msgspec
import typer

from weloom_pipeline.progress import Progress
from weloom_pipeline.settings import Settings, load_settings

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def settings_for(context: typer.Context, **overrides: object) -> Settings:
    """The settings, with the global options and then a command's own (by setting name) on top."""
    given = {name: value for name, value in overrides.items() if value is not None}
    return load_settings(overrides=context.obj | given)


def print_json(content: object) -> None:
    """One flushed line of UTF-8, whatever the console's encoding."""
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.encode(content, enc_hook=str) + b"\n")
    sys.stdout.buffer.flush()


def printable(text: str) -> str:
    """Users' text without the control characters that would steer a terminal."""
    return "".join(" " if (c < " " and c not in "\n\t") or "\x7f" <= c <= "\x9f" else c for c in text)


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def clock(time: int, settings: Settings) -> str:
    return f"{datetime.fromtimestamp(time, settings.zone):%Y-%m-%d %H:%M}"


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Bars on a terminal's standard error; elsewhere one line as each task begins."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TaskProgressColumn()
    display = bars.Progress(
        *columns, bars.TimeElapsedColumn(), console=console, transient=True, disable=not console.is_terminal
    )
    tasks: dict[str, bars.TaskID] = {}

    def report(task: str, done: int, total: int) -> None:
        if task not in tasks:
            tasks[task] = display.add_task(task)
            if not console.is_terminal:
                warn(f"{task}...")
        display.update(tasks[task], completed=done, total=total)

    with display:
        yield report
