"""Commands that search: `query` and `eval recall`."""

import sys

import typer

from weloom_pipeline.cli.common import AsJson, print_json, settings_for

app = typer.Typer()
evaluate = typer.Typer()


@app.command()
def query(context: typer.Context, text: str, limit: int = 10, as_json: AsJson = False) -> None:
    """Search the archive."""
    from weloom_pipeline.search.searcher import Searcher
    from weloom_pipeline.store.record import opened

    settings = settings_for(context)
    with opened(settings.db_path) as db:
        for question in sys.stdin if text == "-" else [text]:
            print_json(Searcher(db, settings).search(question, limit))
