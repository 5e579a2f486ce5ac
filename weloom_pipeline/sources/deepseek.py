"""DeepSeek's conversations.json: questions and answers along each conversation's last branch."""

from collections.abc import Iterator

from msgspec import Raw, Struct

from weloom_pipeline.settings import Settings
from weloom_pipeline.sources.assistants import Turn, conversation
from weloom_pipeline.sources.document import Document
from weloom_pipeline.sources.jsonio import as_array, decode
from weloom_pipeline.sources.rows import Loose, Part, as_time

_ROLES = {"REQUEST": "user", "RESPONSE": "assistant"}


class Node(Struct, gc=False):
    parent: Loose = None
    children: list[Loose] | None = None
    message: Raw = Raw(b"null")


class Conversation(Struct, gc=False):
    mapping: dict[str, Node] | None = None
    id: Loose = None
    title: Loose = None
    inserted_at: Loose = None


class Fragment(Struct, gc=False):
    type: Loose = None
    content: object = None


class Message(Struct, gc=False):
    inserted_at: Loose = None
    fragments: list[Fragment] | None = None


def recognises(document: Document) -> bool:
    has_fragments = not document.has("current_node") and b'"fragments"' in document.raw("mapping")
    return has_fragments or document.has("mapping", "inserted_at")


def read(document: Document, settings: Settings) -> Iterator[Part]:
    zone = settings.zone
    for found in document.items(Conversation):
        nodes = found.mapping or {}
        thread = _last_branch(nodes)
        messages = decode(as_array(nodes[key].message for key in thread), list[Message | None])
        turns = []
        for key, message in zip(thread, messages, strict=True):
            for count, (role, text) in enumerate(_said(message).items()):
                time = as_time(message.inserted_at if message else None, zone)
                turns.append(Turn(key + "+" * count, role == "user", time, text, nodes[key].message))
        yield from conversation("DeepSeek", found.id, found.title, as_time(found.inserted_at, zone), turns)


def _last_branch(nodes: dict[str, Node]) -> list[str]:
    """No current node is recorded, so follow the last child: the newest edit or regeneration."""
    last_child = {str(node.parent): key for key, node in nodes.items()}
    last_child |= {
        key: str(child) for key, node in nodes.items() for child in node.children or () if str(child) in nodes
    }
    key = (
        "root" if "root" in nodes else next((key for key, node in nodes.items() if str(node.parent) not in nodes), None)
    )
    thread: dict[str, None] = {}
    while key is not None and key not in thread:
        thread[key] = None
        key = last_child.get(key)
    return list(thread)


def _said(message: Message | None) -> dict[str, str]:
    """Text by role. Reasoning, searches and tool fragments are left out."""
    said: dict[str, list[str]] = {}
    for fragment in (message and message.fragments) or ():
        if role := _ROLES.get(str(fragment.type).upper()):
            said.setdefault(role, []).append(str(fragment.content or ""))
    return {role: "\n\n".join(filter(None, pieces)) for role, pieces in said.items()}
