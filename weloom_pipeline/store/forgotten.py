"""What a `forget` removes, as each feature is told it, and the hashes that it leaves behind."""

import hashlib

from msgspec import Struct

from weloom_pipeline.store.record import Connection, value

ANYONE = "*"
"""In a chat's key: whichever account exported it."""
WHOLLY_FORGOTTEN_EXPORTS = "select digest from withheld_exports where digest not in (select digest from export_chats)"
_HIDDEN = "forgotten:"


class Forgotten(Struct, frozen=True):
    """Given to each feature's `forget` inside the transaction, while the record still holds the rows."""

    message_ids: frozenset[int]
    """For every feature but memory, with the replies that stay and lose their quotation of these."""
    touched_chats: frozenset[int]
    """Every chat that loses a message."""
    whole_chats: frozenset[int]
    """The chats that go altogether."""
    people: frozenset[int]
    """The people who go altogether."""


def key_of(*parts: object) -> int:
    """A hash that SQLite stores as an integer."""
    digest = hashlib.blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "big", signed=True)


def check_of(text: str | None) -> int:
    """So short a hash that countless texts share it: a forgotten code cannot be found by trying them all."""
    return key_of((text or "").strip()) & 0xFFFF


def account_key(platform: str, source_id: str) -> int:
    return key_of("account", platform, source_id)


def chat_key(platform: str, source_id: str, exporter_id: str | None = None) -> int:
    """`exporter_id` sets apart the private chats that two accounts had with one contact."""
    return key_of("chat", platform, source_id, exporter_id or "")


def title_key(platform: str, title: str, *, had_no_id: bool = False) -> int:
    """A title settles it only where the forgotten chat had no id, or the one on offer has none."""
    return key_of("title", platform, title, had_no_id)


def footprint_key(platform: str, create_time: int, content: str | None) -> int:
    """Stands for one message of a forgotten chat, to recognise that chat in an export that gives it no id."""
    return key_of("footprint", platform, create_time, check_of(content))


def label_key(label: str) -> int:
    """What the user may type to lift a forgetting."""
    return key_of("label", label.strip().casefold())


def hidden_path(path: str) -> str:
    """What `import_files` holds in place of a path that may name a forgotten chat. Hiding it again changes nothing."""
    return path if path.startswith(_HIDDEN) else f"{_HIDDEN}{key_of(path) % 2**64:x}"


def has_unfinished_forgetting(db: Connection) -> bool:
    return bool(value(db, "select 1 from forgettings where stage != 'finished'"))
