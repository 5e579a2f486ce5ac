"""Commands: memory."""

import typer

app = typer.Typer()
