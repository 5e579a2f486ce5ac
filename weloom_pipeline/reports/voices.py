"""How each side of a chat talks, and the phrases they share, counted in a sample of it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from weloom_pipeline.reports.addresses import Addresses
from weloom_pipeline.reports.claims import Claim, excerpt, ids_of
from weloom_pipeline.reports.history import Talk
from weloom_pipeline.reports.wording import Wording
from weloom_pipeline.store.messages import Message
from weloom_pipeline.text.secrets import MASK
from weloom_pipeline.vocabulary import Flag

_SPEAKERS, _PHRASES = 6, 4
# A phrase is one person's habit when more than this share of its uses are theirs.
_OWN_SHARE = 0.6
_CLAUSE = re.compile(r"\[[^\]]*\]?|(?<!\w)[一-鿿]++(?!\w)|[A-Za-z'’]+(?: [A-Za-z'’]+)*")
_EVERYONES = re.compile(r"(?i)好的|收到|另外|对了|谢谢[你您]?|不过|没有|可以|ok|okay|yes|yeah|no|oh|well|thanks|hi|hey")
_PARTICLES = "啦呀哈捏嘛哒喔哦噢咯嘞呗滴鸭"

Uses = Mapping[str, list[Message]]


def voice_claims(talk: Talk, sample: Sequence[Message], addresses: Addresses, words: Wording) -> Iterator[Claim]:
    spoken: dict[int | None, list[Message]] = defaultdict(list)
    for message in sample:
        spoken[message.person_id].append(message)
    calls = _recurring(sample, lambda text: filter(None, [addresses.used_in(text)]), words)
    recurring = _recurring(sample, _clauses, words)
    phrases = {phrase: uses for phrase, uses in recurring.items() if not _is_a_call(phrase, addresses)}
    for person in sorted(spoken, key=lambda person: -len(spoken[person]))[:_SPEAKERS]:
        name = words.speaker(spoken[person][0])
        yield _manner(talk[talk.person == person], spoken[person], words)
        yield from _listing("calls", name, _own(calls, person), words)
        yield from _listing("often says", name, _own(phrases, person), words)
    shared = {
        phrase: uses
        for phrase, uses in phrases.items()
        if _is_distinct(phrase) and len({use.person_id for use in uses}) > 1
    }
    yield from _listing("shared", "", shared, words)


def turns_of_phrase(phrases: Iterable[str], texts: Iterable[str], addresses: Addresses) -> list[str]:
    """Of someone's distinctive phrases, those they say whole or end on. The rest are scraps of their topics."""
    whole = {clause for text in texts for clause in _clauses(text[:200])}
    return [p for p in phrases if (p in whole or p[-1] in _PARTICLES) and not _is_a_call(p, addresses)]


def _is_distinct(phrase: str) -> bool:
    """Long enough that two people would not both say it by chance."""
    return phrase[0] != "[" and (len(phrase.split()) > 2 if phrase.isascii() else len(set(phrase)) > 3)


def _is_a_call(phrase: str, addresses: Addresses) -> bool:
    return addresses.used_in(phrase) is not None and (phrase.isascii() or len(phrase) <= 4)


def _clauses(text: str) -> Iterator[str]:
    for clause in _CLAUSE.findall(text):
        if 1 < len(clause) <= (24 if clause.isascii() else 10) and clause != MASK and not _EVERYONES.fullmatch(clause):
            yield clause


def _manner(theirs: Talk, sample: Sequence[Message], words: Wording) -> Claim:
    length = round(float(np.median(theirs.length)))
    bubbles = len(theirs) / max(int(theirs.having(Flag.STARTS_BURST).sum()), 1)
    example = min(
        sample, key=lambda message: abs(len(set(message.text)) - length) + 2 * abs(len(message.text) - length)
    )
    figures = {"count": len(theirs), "length": length, "bubbles": bubbles}
    text = words("manner", name=words.speaker(example), text=excerpt(example.text), **figures)
    return Claim(words("voice"), text, (example.message_id,))


def _recurring(sample: Sequence[Message], phrases_in: Callable[[str], Iterable[str]], words: Wording) -> Uses:
    """The phrases said on more than one day, each with one use a speaker a day."""
    uses: dict[str, dict[tuple[int | None, int], Message]] = defaultdict(dict)
    for message in sample:
        for phrase in phrases_in(message.text[:200]):
            uses[phrase].setdefault((message.person_id, words.chat_day(message)), message)
    return {phrase: list(used.values()) for phrase, used in uses.items() if len({day for _, day in used}) > 1}


def _own(found: Uses, person: int | None) -> Uses:
    theirs = {phrase: [use for use in uses if use.person_id == person] for phrase, uses in found.items()}
    return {phrase: uses for phrase, uses in theirs.items() if len(uses) > _OWN_SHARE * len(found[phrase])}


def _listing(phrase: str, name: str, found: Uses, words: Wording) -> Iterator[Claim]:
    if best := sorted(found, key=lambda clause: -len(found[clause]) * min(len(set(clause)), 6))[:_PHRASES]:
        text = words(phrase, name=name, phrases=words.quoted(best))
        yield Claim(words("voice"), text, ids_of(found[clause][0] for clause in best))
