"""What ChatGPT, Claude and DeepSeek share: a conversation is a chat between the owner and one contact."""

import zlib
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Raw, Struct

from weloom_pipeline.errors import BadExport
from weloom_pipeline.sources.rows import SELF, Chat, Loose, Part, Row, as_id, parts_of

ASSISTANT = "assistant"


class Turn(Struct, gc=False):
    """A message that the conversation shows."""

    source_id: str | None
    is_human: bool
    time: int | None
    text: str
    record: Raw


def thread_to(leaf: str | None, parents: Mapping[str, str | None]) -> list[str]:
    """The nodes from the root down to `leaf`."""
    thread: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in thread:
        thread[leaf] = None
        leaf = parents[leaf]
    return list(reversed(thread))


def conversation(
    assistant: str, source_id: Loose, title: Loose, began: int | None, turns: Sequence[Turn]
) -> Iterator[Part]:
    if not turns:
        return
    # A turn with no time borrows its neighbour's, and none may sort before the one it answers.
    time = next((turn.time for turn in turns if turn.time), began)
    if not (chat_id := as_id(source_id)):
        if not time:
            raise BadExport("a conversation has neither an id nor a time, so it cannot be told from others")
        # Two may begin in one second, and a title can change. Sixteen bits are too few to give the words away.
        chat_id = f"{began or time}-{zlib.crc32(turns[0].text.encode()) & 0xFFFF:04x}"
    name = str(title or "").strip() or assistant
    chat = Chat(platform=assistant.lower(), name=name, is_group=False, source_id=chat_id, is_topic=True)
    rows = []
    for turn in turns:
        time = max(time or 0, turn.time or 0) or None
        sender, shown, msg_type = (SELF, None, "prompt") if turn.is_human else (ASSISTANT, assistant, "answer")
        rows.append(Row(time, sender, shown, turn.is_human, turn.source_id, msg_type, 0, turn.text))
    yield from parts_of(chat, rows, [turn.record for turn in turns])
