"""Commands: setup."""

import typer

app = typer.Typer()
