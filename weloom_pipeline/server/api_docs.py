"""The OpenAPI document, and a page of our own that shows it without the internet."""

from pathlib import Path
from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

_FILES = Path(__file__).parent / "docs"
_REFERENCE = "#/components/schemas/memory.{name}"
_answer_types: list[type] = []


def answers(shape: type) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for an answer that is a msgspec struct."""
    _answer_types.append(shape)
    schema = {"$ref": _REFERENCE.format(name=shape.__name__)}
    return {
        200: {"content": {"application/json": {"schema": schema}}},
        400: {"description": "Refused; `detail` says why."},
        404: {"description": "Not in this partition."},
    }


def add_docs(app: FastAPI) -> None:
    describe_routes = app.openapi

    def describe() -> dict[str, Any]:
        document = describe_routes()
        _, schemas = msgspec.json.schema_components(_answer_types, ref_template=_REFERENCE)
        document["components"]["schemas"] |= {f"memory.{name}": schema for name, schema in schemas.items()}
        return document

    app.openapi = describe  # type: ignore[method-assign]

    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(_FILES / "index.html")

    app.mount("/docs", StaticFiles(directory=_FILES))
