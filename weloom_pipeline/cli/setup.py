"""Commands that set WeLoom up and look it over: `init`, `ui`, `inspect` and `doctor`."""

import os
from typing import Annotated, Any

import typer

from weloom_pipeline.cli.common import AsJson, clock, print_json, say, settings_for
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings

app = typer.Typer()

# Whatever Dagster's page asks for, it can reach nothing beyond this machine.
_UI_POLICY = "connect-src 'self'; img-src 'self' data: blob:; font-src 'self' data:; frame-ancestors 'none'"


@app.command()
def init(context: typer.Context) -> None:
    """Write .env and make the folders. Nothing that exists is changed."""
    from weloom_pipeline.settings.reference import env_example
    from weloom_pipeline.store.files import write_text
    from weloom_pipeline.store.record import opened

    settings = settings_for(context)
    if (env := settings.root / ".env").exists():
        say(f"Kept {env}.")
    else:
        write_text(env, env_example())
        say(f"Wrote {env}. Every setting in it is optional.")
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    with opened(settings.db_path, create=True):
        say(f"Put your exports in {settings.data_dir}, then run `weloom build`.")


@app.command()
def ui(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(help="Overrides WELOOM_UI_PORT.")] = None,
) -> None:
    """Open Dagster's UI on this machine only, with the sensor and schedules running."""
    from weloom_pipeline.defs.webserver import serve_ui
    from weloom_pipeline.server.guards import Guards
    from weloom_pipeline.settings.memory import ServerSettings

    os.environ.update({name: str(value) for name, value in context.obj.items() if value is not None})
    serve_ui(
        settings_for(context, WELOOM_UI_PORT=port),
        lambda dagster: Guards(dagster, ServerSettings(), _UI_POLICY),
        lambda url: say(f"Dagster is at {url}  (Ctrl-C stops it)"),
    )


@app.command()
def inspect(
    context: typer.Context,
    chats: Annotated[bool, typer.Option("--chats", help="List every chat with its id.")] = False,
    as_json: AsJson = False,
) -> None:
    """Count what the archive holds, without showing any message."""
    from weloom_pipeline.stages.census import list_chats, take_census
    from weloom_pipeline.store.record import opened

    settings = settings_for(context)
    with opened(settings.db_path) as db:
        found = {"chats": list_chats(db)} if chats else take_census(db)
    if as_json:
        print_json(found)
    elif chats:
        for chat in found["chats"]:
            say("{message_count:>9,}  {session_type:7}  {display_name}  ({session_id})".format(**chat))
    else:
        for name, figure in found.items():
            say(f"{name.replace('_', ' '):16} {_shown(name, figure, settings)}")


def _shown(name: str, figure: Any, settings: Settings) -> str:
    if isinstance(figure, dict):
        return ", ".join(f"{label} {count:,}" for label, count in figure.items()) or "none"
    if name.endswith("_time"):
        return clock(figure, settings) if figure else "none"
    return f"{figure:,}"


@app.command()
def doctor(
    context: typer.Context,
    api: Annotated[bool, typer.Option("--api", help="Also make one tiny call to the model.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check the archive, the index and the settings."""
    from weloom_pipeline.stages.audits import examine

    settings = settings_for(context)
    faults = examine(settings)
    model = (
        f"{settings.ai.model} at {settings.ai.api_url.partition('?')[0].rpartition('@')[2]}"
        if settings.ai.is_configured
        else None
    )
    answer = None
    if api:
        from weloom_pipeline.llm.probe import probe

        try:
            answer = probe(settings)
            faults["the model answers"] = []
        except WeLoomError as error:
            faults["the model answers"] = [str(error)]
    if as_json:
        print_json({"ok": not any(faults.values()), "faults": faults, "model": model, "answer": answer})
    else:
        for check, found in faults.items():
            say(f"{'FAULT' if found else 'ok':6}{check}")
            for fault in found[:10]:
                say(f"        {fault}")
        say(f"Model: {model or 'none is set, so nothing leaves this machine and reports are written without one'}")
        if answer:
            say(answer)
    if any(faults.values()):
        raise typer.Exit(1)
