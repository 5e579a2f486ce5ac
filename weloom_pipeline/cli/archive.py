"""Commands: archive."""

import typer

from weloom_pipeline.cli import forget

app = typer.Typer()
app.add_typer(forget.app)
