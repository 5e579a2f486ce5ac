"""Commands that look after the archive: `read`, `backup`, `restore`, `export` and `forget`."""

import time
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import typer

from weloom_pipeline.cli import forget
from weloom_pipeline.cli.common import AsJson, clock, print_json, progress_bar, say, settings_for, warn
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import Connection, opened, snapshot

app = typer.Typer()
app.add_typer(forget.app)

Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
_UNMASKED = "It holds your messages unmasked and is not encrypted: keep it somewhere private."


@app.command()
def read(
    context: typer.Context,
    message: Annotated[str, typer.Argument(metavar="ID", help="m123, 123 or an event_id.")],
    around: Annotated[int, typer.Option("--context", min=0, max=10_000, help="Messages on each side.")] = 5,
    raw: Annotated[bool, typer.Option("--raw", help="Show the export's own record, unmasked.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show a message among its neighbours."""
    from weloom_pipeline.archive.reading import find_message
    from weloom_pipeline.store.messages import neighbours

    settings = settings_for(context)
    with opened(settings.db_path) as db, snapshot(db):
        message_id = find_message(db, message)
        if raw:
            return _show_originals(db, message_id, as_json)
        messages = neighbours(db, message_id, around, around)
    if as_json:
        return print_json({"message_id": message_id, "messages": messages})
    say(messages[0].chat)
    for shown in messages:
        quotation = f"  (quoting: {shown.quoted})" if shown.quoted else ""
        line = f"[m{shown.message_id}] {clock(shown.create_time, settings)} {shown.speaker or '*'}: "
        text = f"{line}{shown.text or f'({shown.kind})'}{quotation}".replace("\n", "\n    ")
        say(f"{'>' if shown.message_id == message_id else ' '} {text}")
    return None


def _show_originals(db: Connection, message_id: int, as_json: bool) -> None:
    from weloom_pipeline.archive.reading import originals

    found = originals(db, message_id)
    if as_json:
        shown = [{"content": each.content, "record": each.record and msgspec.Raw(each.record)} for each in found]
        print_json({"message_id": message_id, **shown[0], "other_readings": shown[1:]})
        return
    for number, each in enumerate(found):
        if number:
            say("Another export read it as:")
        if each.record:
            say(msgspec.json.format(each.record).decode(errors="replace"))
        else:
            warn("It has no original record: it was recorded directly, or quoted something since forgotten.")
            say(each.content or "")


@app.command()
def backup(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="The file to write, or a folder for a dated one.")],
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write the record, the reports and the model cache to one file. Keys stay out."""
    from weloom_pipeline.archive.backup import back_up

    settings, path = settings_for(context), path.expanduser().absolute()
    if path.is_dir():
        path /= time.strftime("weloom-%Y%m%d-%H%M%S.backup")
    with progress_bar() as progress:
        manifest = back_up(settings, path, progress, may_replace=force)
    if as_json:
        print_json({"path": path, "bytes": path.stat().st_size, "files": len(manifest.files)})
    else:
        say(f"Wrote {path} ({path.stat().st_size / 1e6:,.1f} MB). {_UNMASKED}")


@app.command()
def restore(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A backup, or the output of `export --format jsonl`.")],
    as_json: AsJson = False,
) -> None:
    """Verify a backup and make it this folder's archive. An archive is never overwritten."""
    from weloom_pipeline.archive import restoring

    with progress_bar() as progress:
        restored = restoring.restore(settings_for(context), path.expanduser().absolute(), progress)
    if as_json:
        print_json(restored)
    else:
        say(f"Restored {restored.messages:,} messages in {restored.chats:,} chats. Settings and keys go in .env.")


@app.command()
def export(
    context: typer.Context,
    form: Annotated[
        Literal["samples", "openai", "sharegpt", "jsonl"],
        typer.Option("--format", case_sensitive=False, help="jsonl is the whole archive; the rest are reply samples."),
    ] = "samples",
    out: Annotated[Path | None, typer.Option(help="Where to write; by default, in storage/.")] = None,
    persona: Annotated[str | None, typer.Option("--as", help="Whose replies; by default, yours.")] = None,
    test_share: Annotated[
        float, typer.Option(min=0, max=0.9, help="The latest share, held out in the openai and sharegpt forms.")
    ] = 0.1,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a persona's masked reply samples, or the whole archive in an open form that `restore` takes."""
    settings = settings_for(context)
    out = out and out.expanduser().absolute()
    if form == "jsonl":
        if persona:
            raise WeLoomError("--format jsonl is the whole archive, so it takes no --as.")
        return _export_archive(settings, out, force, as_json)

    from weloom_pipeline.archive.reply_export import export_samples

    with progress_bar() as progress:
        written = export_samples(settings, persona or "me", form, out, test_share, progress, may_replace=force)
    if as_json:
        return print_json({"files": [{"path": path, "samples": count} for path, count in written.items()]})
    for path, count in written.items():
        say(f"Wrote {count:,} samples to {path}.")
    return None


def _export_archive(settings: Settings, out: Path | None, force: bool, as_json: bool) -> None:
    from weloom_pipeline.archive.copies import ARCHIVE_EXPORT
    from weloom_pipeline.archive.open_form import export_archive

    path = out or settings.storage_dir
    if path.is_dir():
        path /= ARCHIVE_EXPORT
    with progress_bar() as progress:
        export_archive(settings, path, progress, may_replace=force or not out)
    if as_json:
        print_json({"files": [{"path": path, "bytes": path.stat().st_size}]})
    else:
        say(f"Wrote {path} ({path.stat().st_size / 1e6:,.1f} MB). {_UNMASKED}")
