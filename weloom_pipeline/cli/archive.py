"""Commands: archive."""

import typer

app = typer.Typer()
