"""Commands that offer the archive to other programs: `serve` and `mcp`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from weloom_pipeline.cli.common import settings_for, warn
from weloom_pipeline.settings import Settings, load_settings

app = typer.Typer()


@app.command()
def serve(
    context: typer.Context,
    host: Annotated[str | None, typer.Option(help="Overrides WELOOM_SERVER_HOST.")] = None,
    port: Annotated[int | None, typer.Option(help="Overrides WELOOM_SERVER_PORT.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, when started from a terminal.")] = True,
) -> None:
    """Serve the page, the memory API and the twins on this machine."""
    run_server(settings_for(context, WELOOM_SERVER_HOST=host, WELOOM_SERVER_PORT=port), browser=browser)


def run_server(settings: Settings, *, browser: bool = True) -> None:
    import threading
    import webbrowser

    from weloom_pipeline.server import running

    def ready(address: str) -> None:
        warn(f"WeLoom is at {address} and its API docs at {address}docs. Press Ctrl-C to stop.")
        if browser and sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    running.serve(settings, ready)


@app.command()
def mcp(
    context: typer.Context,
    home: Annotated[Path | None, typer.Option(help="The folder with .env, for clients that start elsewhere.")] = None,
) -> None:
    """Offer the memory and the archive to an MCP client, on standard input and output."""
    from weloom_pipeline.server.mcp_tools import create_server

    create_server(load_settings(home, context.obj)).run()
