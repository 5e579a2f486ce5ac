"""What a `forget` removes, as each feature is told it."""

from msgspec import Struct


class Forgotten(Struct, frozen=True):
    """Given to each feature's `forget` inside the transaction, while the record still holds the rows."""

    message_ids: frozenset[int]
    touched_chats: frozenset[int]
    """Every chat that loses a message."""
    whole_chats: frozenset[int]
    """The chats that go altogether."""
    people: frozenset[int]
    """The people who go altogether."""
