"""The few terms that every layer shares. The numbers are stored in the record and never change."""

from enum import IntEnum, IntFlag
from typing import TypeVar

from msgspec import Struct

OWNER = 0
"""The person id of the archive's owner."""

EPISODE_GAP = 3 * 3600
"""A longer silence ends an episode."""

WEEK = 7 * 86400
# Weeks turn at 04:00 on Wednesday in Beijing, when few are talking.
WEEK_START = 6 * 86400 - 4 * 3600

RECORDS_PER_BLOCK = 4096
"""A message's `raw_ref` is its block's id times this, plus its index in the block."""

LONG_GAP = 0xFFFF
"""Postings are 16-bit gaps between positions. This one moves on that far without being a position itself."""

Times = TypeVar("Times")


def week_of(time: Times) -> Times:
    """A week of one chat is the unit that a build derives again; no burst, turn or episode crosses its edge."""
    return (time - WEEK_START) // WEEK  # type: ignore[operator, return-value]


class Kind(IntEnum):
    """What a message is. Only the first three are the sender's own speech."""

    TEXT = 0
    REPLY = 1
    VOICE = 2
    LINK = 3
    FILE = 4
    FORWARD = 5
    LOCATION = 6
    CARD = 7
    PAYMENT = 8
    IMAGE = 9
    VIDEO = 10
    STICKER = 11
    CALL = 12
    NOTICE = 13
    RECALLED = 14
    OTHER = 15
    PERSONA = 16
    REFERENCE = 17


class Reason(IntEnum):
    """Why cleaning kept a message (the first three) or dropped it."""

    SPEECH = 0
    SHARED_CONTENT = 1
    SECRET_MASKED = 2
    EMPTY = 3
    PLACEHOLDER = 4
    MARKUP = 5
    NOTICE = 6
    RECALLED = 7


LAST_SPEECH_KIND = Kind.VOICE
LAST_KEPT_REASON = Reason.SECRET_MASKED


class Flag(IntFlag):
    """What the index notes about a message, in its `flags` array."""

    SPEECH = 1
    STARTS_BURST = 2
    QUESTION = 4
    FIRST_PERSON = 8
    STATES_FACT = 16
    STARTS_EPISODE = 32
    STARTS_SCENE = 64
    """A scene is a few consecutive messages of one episode: the unit that search gathers and embeds."""


class Habits(Struct, frozen=True):
    """How somebody writes."""

    replies: int
    """Bursts measured."""
    median_length: int
    long_length: int
    """Nine bubbles in ten are no longer than this."""
    bubbles_per_reply: float
    bubble_shares: list[float]
    """Replies of one, two, three, and four or more bubbles."""
    ends_bare: float
    """Bubbles that end with no punctuation."""
    question_share: float
    emoji_share: float
    punctuation: dict[str, float]
    """The share of bubbles that use each mark."""
    emoji: dict[str, int]
