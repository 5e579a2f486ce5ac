"""Commands: chat."""

import typer

app = typer.Typer()
evaluate = typer.Typer()
