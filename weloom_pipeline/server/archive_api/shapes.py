"""The parameters that these routes share, and the OpenAPI form of what they return."""

from datetime import date, datetime, time, tzinfo
from typing import Annotated, Any

import msgspec
from fastapi import Path, Query

LARGEST_ID = 2**31 - 1
Id = Annotated[int, Path(ge=0, le=LARGEST_ID)]
OptionalId = Annotated[int | None, Query(ge=0, le=LARGEST_ID)]
Offset = Annotated[int, Query(ge=0, le=LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, le=200)]
Name = Annotated[str, Query(max_length=200, description="Part of a name.")]
Day = Annotated[date | None, Query(description="A day in the archive's time zone.")]


def moment_of(day: date | None, zone: tzinfo, clock: time = time.min) -> int | None:
    return None if day is None else int(datetime.combine(day, clock, zone).timestamp())


def returns(shape: object) -> dict[int | str, dict[str, Any]]:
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
