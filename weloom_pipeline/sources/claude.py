"""Claude's conversations.json: each conversation's text, without reasoning or tool traffic."""

from collections.abc import Iterator
from datetime import tzinfo

from msgspec import Raw, Struct

from weloom_pipeline.settings import Settings
from weloom_pipeline.sources.assistants import Turn, conversation, thread_to
from weloom_pipeline.sources.document import Document
from weloom_pipeline.sources.jsonio import as_array, decode
from weloom_pipeline.sources.rows import Loose, Part, as_id, as_time


class Conversation(Struct, gc=False):
    uuid: Loose = None
    name: Loose = None
    created_at: Loose = None
    current_leaf_message_uuid: str | None = None
    chat_messages: list[Raw] | None = None


class Block(Struct, gc=False):
    type: Loose = None
    text: object = None
    thinking: object = None


class Message(Struct, gc=False):
    uuid: Loose = None
    parent_message_uuid: str | None = None
    sender: Loose = None
    created_at: Loose = None
    text: Loose = None
    content: list[Block] | None = None


def recognises(document: Document) -> bool:
    return document.has("chat_messages")


def read(document: Document, settings: Settings) -> Iterator[Part]:
    zone = settings.zone
    for found in document.items(Conversation):
        records = found.chat_messages or []
        messages = decode(as_array(records), list[Message])
        shown = _current_branch(messages, found.current_leaf_message_uuid)
        turns = [turn for at in shown if (turn := _turn(messages[at], records[at], zone))]
        yield from conversation("Claude", found.uuid, found.name, as_time(found.created_at, zone), turns)


def _current_branch(messages: list[Message], leaf: str | None) -> list[int]:
    """Where every message names its parent, the branch that ends last; otherwise all of them."""
    places = {str(message.uuid): at for at, message in enumerate(messages)}
    parents = {str(message.uuid): message.parent_message_uuid for message in messages}
    roots = {parent for parent in parents.values() if parent not in places}
    if len(places) < len(messages) or len(roots) != 1 or len(set(parents.values())) == 1 or None in roots:
        return list(range(len(messages)))
    return [places[key] for key in thread_to(leaf if leaf in places else str(messages[-1].uuid), parents)]


def _turn(message: Message, record: Raw, zone: tzinfo) -> Turn | None:
    role, blocks, flat = str(message.sender).lower(), message.content or [], str(message.text or "")
    text = "\n\n".join(str(block.text) for block in blocks if block.type == "text" and block.text)
    if not text:
        # The flat field can repeat the reasoning.
        for block in blocks:
            flat = flat.replace(str(block.thinking), "") if block.thinking else flat
        text = flat if flat.strip() else ""
    is_only_working = not text and role == "assistant" and any(block.type != "text" for block in blocks)
    if is_only_working or role not in ("human", "user", "assistant"):
        return None
    return Turn(as_id(message.uuid), role != "assistant", as_time(message.created_at, zone), text, record)
