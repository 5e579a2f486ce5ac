"""The OpenAPI document, and a page of our own that shows it without the internet."""

from pathlib import Path
from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

_FILES = Path(__file__).parent / "docs"


def answers(shape: object) -> dict[int | str, dict[str, Any]]:
    """FastAPI can describe only pydantic's types, so a struct's schema is written out in place."""
    (schema,), parts = msgspec.json.schema_components([shape], ref_template="{name}")

    def inlined(node: Any) -> Any:
        if isinstance(node, dict):
            # Some OpenAPI tools cannot read a tuple's schema; its bounds and the kinds of its items say enough.
            if "prefixItems" in node:
                node["items"] = {"anyOf": node.pop("prefixItems")}
            return inlined(parts[node["$ref"]]) if "$ref" in node else {key: inlined(node[key]) for key in node}
        return [inlined(item) for item in node] if isinstance(node, list) else node

    return {
        200: {"content": {"application/json": {"schema": inlined(schema)}}},
        400: {"description": "Refused; `detail` says why."},
        404: {"description": "There is no such thing."},
    }


def add_docs(app: FastAPI) -> None:
    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(_FILES / "index.html")

    app.mount("/docs", StaticFiles(directory=_FILES))
