"""`weloom forget`: say what will go, remove it, and lift that again."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import typer

from weloom_pipeline.cli.common import AsJson, clock, print_json, progress_bar, say, settings_for, warn
from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.people import find_chat, find_person
from weloom_pipeline.store.record import Connection, opened

if TYPE_CHECKING:
    from weloom_pipeline.archive.forget_plan import Preview

app = typer.Typer()
_SHOWN = 8


def _some(names: list[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else "")


def _describe(gone: "Preview") -> list[str]:
    lines = [f"This removes {gone.messages:,} message(s) for good."]
    for heading, names in (
        ("Whole chats", gone.chats),
        ("Some messages of", gone.other_chats),
        ("People left in no chat", gone.people),
        ("Exported files", gone.deleted_files),
    ):
        if names:
            lines.append(f"  {heading}: {_some(names)}")
    if gone.quotations:
        lines.append(f"  The quoted words in {gone.quotations:,} reply(ies)")
    return [*lines, "  The reports, memories, twin conversations, cached answers and index entries drawn from them"]


def _remind(gone: "Preview") -> None:
    say("WeLoom does not touch your export files or backups. Delete or replace any that hold it.")
    for label, paths in (("Export", gone.export_files), ("Backup or copy", gone.backups)):
        for path in paths:
            say(f"  {label}: {path}")


def _find(db: Connection, kind: str, names: list[str]) -> list[int]:
    """Asking again, as after a kill, is no error."""
    from weloom_pipeline.archive.lifting import forgettings_named
    from weloom_pipeline.archive.reading import find_message

    ids = []
    for wanted in names:
        try:
            if kind == "message":
                ids.append(find_message(db, wanted))
            else:
                ids.append(find_chat(db, wanted).chat_id if kind == "chat" else find_person(db, wanted).person_id)
        except NotFound:
            if not any(entry.kind == kind for entry in forgettings_named(db, wanted)):
                raise
            warn(f"{wanted} is already forgotten.")
    return ids


def _list(settings: Settings, as_json: bool) -> None:
    from weloom_pipeline.archive.lifting import list_forgettings

    with opened(settings.db_path) as db:
        listed = list_forgettings(db)
    if as_json:
        print_json({"forgettings": listed})
        return
    for entry in listed:
        what = f"{entry.kind} {_some([f'{entry.kind[0]}{number}' for number in entry.ids])}"
        say(f"f{entry.forgetting_id}  {clock(entry.forgotten_at, settings)}  {what}, {entry.messages:,} message(s)")
    if not listed:
        say("Nothing is forgotten.")


def _lift(settings: Settings, wanted: str, as_json: bool) -> None:
    from weloom_pipeline.archive.lifting import lift

    lifted = lift(settings, wanted)
    if as_json:
        print_json({"lifted": lifted})
    else:
        say(f"Lifted f{lifted.forgetting_id}. Run `weloom build`, or `weloom import` if its export is not in data/.")


@app.command()
def forget(
    context: typer.Context,
    chat: Annotated[list[str] | None, typer.Option(help="A chat's name or session id.")] = None,
    person: Annotated[list[str] | None, typer.Option(help="Their private chats and their words in groups.")] = None,
    message: Annotated[list[str] | None, typer.Option(help="m123, 123 or an event_id.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    lists: Annotated[bool, typer.Option("--list", help="List what is forgotten.")] = False,
    lift: Annotated[str | None, typer.Option(help="Let imports bring this back: f3, or its name or id.")] = None,
    as_json: AsJson = False,
) -> None:
    """Remove chats, people or messages for good, with all that was drawn from them. Repeat an option for several."""
    from weloom_pipeline.archive import forgetting
    from weloom_pipeline.archive.forget_plan import Target, preview

    settings = settings_for(context)
    if sum(map(bool, (chat, person, message, lists, lift))) != 1:
        raise WeLoomError("Give one of --chat, --person, --message, --list and --lift.")
    if lists:
        return _list(settings, as_json)
    if not dry_run:
        with progress_bar() as progress:
            forgetting.finish_forgetting(settings, progress)
    if lift:
        if dry_run:
            raise WeLoomError("--lift removes nothing, so it takes no --dry-run.")
        return _lift(settings, lift, as_json)

    with opened(settings.db_path) as db:
        kind: Literal["chat", "person", "message"] = "chat" if chat else "person" if person else "message"
        if not (ids := _find(db, kind, chat or person or message or [])):
            return print_json({"forgotten": True, "messages": 0}) if as_json else None
        target = Target(kind, ids)
        gone = preview(db, settings, target)
    for line in _describe(gone):
        (warn if as_json else say)(line)
    if not dry_run:
        sys.stdout.flush()
        if not yes and not (sys.stdin.isatty() and typer.confirm("Forget it?", err=True)):
            raise WeLoomError("Nothing was forgotten. Add --yes to go ahead without being asked.")
        with progress_bar() as progress:
            gone = forgetting.forget(settings, target, progress)
    if as_json:
        return print_json({"forgotten": not dry_run, **msgspec.structs.asdict(gone)})
    say("Nothing was changed." if dry_run else "Forgotten. Imports will skip it unless you use `weloom forget --lift`.")
    if person:
        say("What others wrote about them stays: find it with `weloom query`, and forget it with --message.")
    return _remind(gone)
