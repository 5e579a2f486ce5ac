"""ChatGPT's conversations.json: the visible turns of each conversation's current branch."""

import re
from collections.abc import Iterator
from datetime import tzinfo

from msgspec import Raw, Struct

from weloom_pipeline.settings import Settings
from weloom_pipeline.sources.assistants import Turn, conversation, thread_to
from weloom_pipeline.sources.document import Document
from weloom_pipeline.sources.jsonio import as_array, decode
from weloom_pipeline.sources.rows import Loose, Part, as_flag, as_id, as_time

# Citations in an answer are wrapped in private-use characters, which the site shows as links.
_CITATION = re.compile("\ue200[^\ue201]{0,2000}\ue201|[\ue200-\ue206]")


class Node(Struct, gc=False):
    parent: str | None = None
    message: Raw = Raw(b"null")


class Conversation(Struct, gc=False):
    mapping: dict[str, Node] | None = None
    id: Loose = None
    conversation_id: Loose = None
    title: Loose = None
    create_time: Loose = None
    current_node: str | None = None


class Author(Struct, gc=False):
    role: Loose = None


class Content(Struct, gc=False):
    content_type: Loose = None
    parts: list[object] | None = None
    """Text, images and, in a spoken conversation, objects that hold what was said."""


class Metadata(Struct, gc=False):
    is_visually_hidden_from_conversation: Loose | bool = None


class Message(Struct, gc=False):
    id: Loose = None
    author: Author | None = None
    create_time: Loose = None
    content: Content | None = None
    recipient: Loose = None
    metadata: Metadata | None = None


def recognises(document: Document) -> bool:
    return document.has("mapping", "current_node") or document.has("mapping", "create_time")


def read(document: Document, settings: Settings) -> Iterator[Part]:
    zone = settings.zone
    for found in document.items(Conversation):
        nodes = found.mapping or {}
        parents = {key: node.parent for key, node in nodes.items()}
        thread = thread_to(found.current_node if found.current_node in nodes else _newest_leaf(nodes, zone), parents)
        records = [nodes[key].message for key in thread]
        messages = decode(as_array(records), list[Message | None])
        turns = [turn for shown in zip(thread, messages, records, strict=True) if (turn := _turn(*shown, zone))]
        began = as_time(found.create_time, zone)
        yield from conversation("ChatGPT", found.conversation_id or found.id, found.title, began, turns)


def _newest_leaf(nodes: dict[str, Node], zone: tzinfo) -> str | None:
    """For a conversation whose current node is missing."""

    def written(key: str) -> int:
        message: Message | None = decode(nodes[key].message, Message | None)  # type: ignore[arg-type]
        return (message and as_time(message.create_time, zone)) or 0

    parents = {node.parent for node in nodes.values()}
    return max((key for key in reversed(nodes) if key not in parents), key=written, default=None)


def _turn(key: str, message: Message | None, record: Raw, zone: tzinfo) -> Turn | None:
    if not (message and message.author and message.content) or message.recipient not in (None, "", "all"):
        return None
    role, content = str(message.author.role).lower(), message.content
    is_hidden = message.metadata and as_flag(message.metadata.is_visually_hidden_from_conversation)
    if is_hidden or role not in ("user", "assistant") or content.content_type not in ("text", "multimodal_text"):
        return None
    pieces = [part.get("text") if isinstance(part, dict) else part for part in content.parts or ()]
    text = "\n".join(map(str, filter(None, pieces)))
    if "\ue200" in text:
        text = _CITATION.sub("", text)
    return Turn(as_id(message.id) or key, role == "user", as_time(message.create_time, zone), text, record)
