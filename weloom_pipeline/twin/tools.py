"""The tools that a twin's model may call. They reach the archive only through the twin's scoped searcher."""

from datetime import date, datetime, time
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.llm.calls import Tool, ToolCall
from weloom_pipeline.search.results import Filters
from weloom_pipeline.twin.evidence import Finding, Lookup
from weloom_pipeline.twin.persona import Persona


def _tool(name: str, description: str, required: str = "query", kind: str = "string", **optional: Any) -> Tool:
    properties = {required: {"type": kind}, **optional}
    return Tool(name, description, {"type": "object", "properties": properties, "required": [required]})


_DAY = {"type": "string", "description": "YYYY-MM-DD"}
TOOLS = (
    _tool("search_messages", "Search your past chats by keywords.", since=_DAY, until=_DAY),
    _tool("read_context", "Read the messages around one, such as 12 for [m12].", "message_id", "integer"),
    _tool("find_contact", "Look up a person by name."),
    _tool("reply_samples", "See how you really replied to words like these."),
    _tool("search_reports", "Search summaries of your relationships."),
    _tool("recall_memories", "Recall facts, plans and what you were told before."),
)


class _Search(Struct):
    query: Annotated[str, Meta(min_length=1)]
    since: str | None = None
    until: str | None = None


class _Read(Struct):
    message_id: Annotated[int, Meta(ge=0, lt=2**63)] | Annotated[str, Meta(pattern=r"^\[?m?[0-9]{1,18}\]?$")]


def run_tool(call: ToolCall, lookup: Lookup, persona: Persona) -> list[Finding]:
    """A `WeLoomError` says what was wrong with the call."""
    by_query = {
        "find_contact": lookup.contacts,
        "reply_samples": lookup.samples,
        "search_reports": lookup.reports,
        "recall_memories": lookup.memories,
    }

    def moment(day: str | None, clock: time) -> int | None:
        return int(datetime.combine(date.fromisoformat(day), clock, persona.settings.zone).timestamp()) if day else None

    try:
        if call.name == "read_context":
            return lookup.context(int(str(msgspec.json.decode(call.arguments, type=_Read).message_id).strip("[m]")))
        if call.name != "search_messages" and call.name not in by_query:
            raise WeLoomError("There is no such tool.")
        asked = msgspec.json.decode(call.arguments, type=_Search)
        filters = Filters(since=moment(asked.since, time.min), until=moment(asked.until, time.max))
    except (msgspec.DecodeError, ValueError) as error:
        raise WeLoomError(f"The arguments cannot be used: {error}") from None
    return by_query[call.name](asked.query) if call.name in by_query else lookup.messages(asked.query, filters)
