"""Turn what steps return into what Dagster's UI shows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import dagster as dg

from weloom_pipeline.errors import WeLoomError


def columns(**described: str) -> dict[str, dg.TableSchema]:
    """A column schema, from `name="type: description"`."""
    listed = [dg.TableColumn(name, *text.split(": ", 1)) for name, text in described.items()]  # type: ignore[arg-type]
    return {"dagster/column_schema": dg.TableSchema(listed)}


def materialized(figures: Mapping[str, Any]) -> dg.MaterializeResult[None]:
    """A count by reason becomes one entry a reason, which the UI can plot."""
    metadata: dict[str, Any] = {}
    for name, figure in figures.items():
        if isinstance(figure, dict):
            metadata[name] = sum(figure.values())
            metadata |= {f"{name}: {reason}": count for reason, count in figure.items()}
        else:
            metadata[name] = dg.MetadataValue.path(figure) if name == "path" else figure
    return dg.MaterializeResult(metadata=metadata)


@contextmanager
def plain_failures() -> Iterator[None]:
    """Show an expected failure as its message. `run_job` hands the original back to the command line."""
    try:
        yield
    except WeLoomError as error:
        raise dg.Failure(str(error), allow_retries=False) from error
