"""Commands: people."""

import typer

app = typer.Typer()
