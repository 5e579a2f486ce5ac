"""How each side of a chat talks, and the phrases they share, counted in a sample of it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from weloom_pipeline.reports.claims import Claim, clipped, ids_of
from weloom_pipeline.reports.cues import ADDRESS, forms_of
from weloom_pipeline.reports.history import Talk
from weloom_pipeline.reports.wording import Wording
from weloom_pipeline.store.messages import Message
from weloom_pipeline.text.secrets import MASK
from weloom_pipeline.vocabulary import Flag

_SPEAKERS, _PHRASES = 6, 4
# A phrase is one person's habit when more than this share of its uses are theirs.
_OWN_SHARE = 0.6
_CLAUSE = re.compile(r"\[[^\]]{1,8}\]|[一-鿿]+|[A-Za-z']+(?: [A-Za-z']+)*")


def chat_day(message: Message) -> int:
    """Talk past midnight belongs to the evening before: days turn at 04:00 in Beijing."""
    return (message.create_time + 4 * 3600) // 86400


def voice_claims(talk: Talk, sample: Sequence[Message], words: Wording) -> Iterator[Claim]:
    spoken: dict[int | None, list[Message]] = defaultdict(list)
    for message in sample:
        spoken[message.person_id].append(message)
    recurring = _recurring_phrases(sample)
    names = {form for messages in spoken.values() for form in forms_of(messages[0].speaker)}
    for person in sorted(spoken, key=lambda person: -len(spoken[person]))[:_SPEAKERS]:
        name = words.speaker(spoken[person][0])
        yield _manner(talk[talk.person == person], spoken[person], words)
        theirs = {phrase: [use for use in uses if use.person_id == person] for phrase, uses in recurring.items()}
        habits = {phrase: uses for phrase, uses in theirs.items() if len(uses) > _OWN_SHARE * len(recurring[phrase])}
        addresses = {
            phrase: habits.pop(phrase) for phrase in list(habits) if phrase in names or ADDRESS.fullmatch(phrase)
        }
        yield from _listing("calls", name, addresses, words)
        yield from _listing("often says", name, habits, words)
    shared = {
        phrase: uses
        for phrase, uses in recurring.items()
        if len(set(phrase)) > 3 and phrase[0] != "[" and len({use.person_id for use in uses}) > 1
    }
    yield from _listing("shared", "", shared, words)


def _manner(theirs: Talk, sample: Sequence[Message], words: Wording) -> Claim:
    length = round(float(np.median(theirs.length)))
    bubbles = len(theirs) / max(int(theirs.having(Flag.STARTS_BURST).sum()), 1)
    example = min(sample, key=lambda message: abs(len(set(message.text)) - length) + abs(len(message.text) - length))
    figures = {"count": len(theirs), "length": length, "bubbles": bubbles}
    text = words("manner", name=words.speaker(example), text=clipped(example.text), **figures)
    return Claim(words("voice"), text, (example.message_id,))


def _recurring_phrases(sample: Sequence[Message]) -> dict[str, list[Message]]:
    """The short clauses said on more than one day, each with one use a speaker a day."""
    uses: dict[str, dict[tuple[int | None, int], Message]] = defaultdict(dict)
    for message in sample:
        for clause in _CLAUSE.findall(message.text[:200]):
            address = ADDRESS.match(clause)
            if address or (1 < len(clause) <= (24 if clause.isascii() else 10) and clause != MASK):
                uses[address[0] if address else clause].setdefault((message.person_id, chat_day(message)), message)
    return {phrase: list(used.values()) for phrase, used in uses.items() if len({day for _, day in used}) > 1}


def _listing(phrase: str, name: str, found: Mapping[str, list[Message]], words: Wording) -> Iterator[Claim]:
    if best := sorted(found, key=lambda clause: -len(found[clause]) * min(len(set(clause)), 6))[:_PHRASES]:
        text = words(phrase, name=name, phrases=words.quoted(best))
        yield Claim(words("voice"), text, ids_of(found[clause][0] for clause in best))
