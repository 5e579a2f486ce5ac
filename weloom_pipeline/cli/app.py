"""The `weloom` command: global options, the list of commands, and failures as plain messages."""

import atexit
import errno
import gc
import io
import os
import sys
from pathlib import Path
from typing import Annotated

import apsw
import typer

from weloom_pipeline.cli import archive, build, chat, demo, memory, people, reports, search, serve, setup
from weloom_pipeline.cli.common import warn
from weloom_pipeline.errors import WeLoomError

_DISK_ERRORS = OSError, apsw.FullError, apsw.IOError, apsw.CorruptError, apsw.CantOpenError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in (demo, setup, build, search, reports, chat, people, memory, archive, serve):
    app.add_typer(module.app)

evaluate = typer.Typer(no_args_is_help=True, help="Measure search or the twin on your own archive.")
for module in (search, chat):
    evaluate.add_typer(module.evaluate)
app.add_typer(evaluate, name="eval")


@app.callback()
def options(
    context: typer.Context,
    db: Annotated[Path | None, typer.Option(help="The record; overrides WELOOM_DB_PATH.")] = None,
    owner_name: Annotated[str | None, typer.Option(help="Your name in chats; overrides WELOOM_OWNER_NAME.")] = None,
) -> None:
    """Turn chat exports into a searchable memory, cited reports and a twin. Start with `weloom demo`."""
    context.obj = {"WELOOM_DB_PATH": db, "WELOOM_OWNER_NAME": owner_name}


def main() -> None:
    # Importing Dagster makes a million objects that never die; walking them again and again, and once more at
    # exit, costs a quarter of a small build.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Ranking multiplies tiny matrices, for which starting threads costs more than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="weloom")
    except (WeLoomError, UnicodeEncodeError, *_DISK_ERRORS) as error:
        warn(_explained(error))
        sys.exit(1)


def _explained(error: Exception) -> str:
    if isinstance(error, apsw.FullError) or getattr(error, "errno", None) == errno.ENOSPC:
        return "The disk is full. Nothing was lost: free some space and run this again."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, UnicodeEncodeError):
        return f"{error.object[:200]} is not UTF-8 text. Rename it, or type it in a terminal that is set to UTF-8."
    return str(error)
