"""One question's reading of the shelves: its terms' postings and weights, and whom it is about."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from weloom_pipeline.search.names import Directory
from weloom_pipeline.search.question import Question, Role, Term
from weloom_pipeline.search.shelves import Limits, Positions, Shelf
from weloom_pipeline.store.record import Connection
from weloom_pipeline.text.terms import word_terms
from weloom_pipeline.vocabulary import OWNER

_MOST_TERMS = 40
"""Of each role. A long question keeps its rarest."""
_MOST_RESPELLED = 3
_MOST_POSTINGS = 50_000
"""What one pass over a shelf adds up. Commoner terms only count once candidates are read."""


@dataclass(frozen=True)
class Found:
    term: Term
    weight: float
    count: int
    postings: list[Positions]
    """One array a shelf."""


def look_up(db: Connection, shelves: Sequence[Shelf], terms: Sequence[Term]) -> list[Found]:
    """The terms that occur in the archive; within each role, the weightiest first."""
    if sum(term.role is not Role.RELATED for term in terms) > 3 * _MOST_TERMS:
        # Single ideographs have the longest postings, so a long question gets only those of its rarest terms.
        strict = _weighed(db, shelves, [term for term in terms if term.role is not Role.LOOSE])
        rarest = " ".join(item.term.label for item in strict[: _MOST_TERMS // 2])
        loose = [term for term in terms if term.role is Role.LOOSE and term.label.rstrip("*") in rarest]
        return strict + _weighed(db, shelves, loose)
    return _weighed(db, shelves, terms)


def _weighed(db: Connection, shelves: Sequence[Shelf], terms: Sequence[Term]) -> list[Found]:
    keys = list({term.key for term in terms})
    by_key = dict(zip(keys, zip(*(shelf.postings(db, keys) for shelf in shelves), strict=True), strict=True))
    total = sum(shelf.live for shelf in shelves)
    found = []
    for term in terms:
        if count := sum(map(len, by_key[term.key])):
            rarity = math.log(1 + (total - count + 0.5) / (count + 0.5))
            found.append(Found(term, term.share * rarity, count, list(by_key[term.key])))
    found.sort(key=lambda item: (-item.weight, item.term.key))
    places = dict.fromkeys(Role, 0)
    kept = []
    for item in found:
        places[item.term.role] += 1
        if places[item.term.role] <= _MOST_TERMS:
            kept.append(item)
    return kept


def respelled(db: Connection, shelves: Sequence[Shelf], terms: Sequence[Term], found: Sequence[Found]) -> list[Term]:
    """For words that nobody wrote: those in the archive that are one slip of the keyboard away."""
    occurring = {item.term.key for item in found}
    missing = [term for term in terms if term.role is Role.KEY and term.key not in occurring]
    others = []
    for term in [term for term in missing if re.fullmatch("[a-z]{5,30}", term.label)][:_MOST_RESPELLED]:
        cuts = [(term.label[1:at], term.label[at:]) for at in range(1, len(term.label) + 1)]
        slips = [f"{head}(?:.?{tail[1:]}|.{tail}|{tail[1::-1]}{tail[2:]})" for head, tail in cuts]
        pattern = re.compile(f"\n({term.label[0]}(?:{'|'.join(slips)}))(?=\n)")
        words = sorted({word for shelf in shelves for word in pattern.findall(shelf.words(db))})
        others += [Term(word_terms(word)[0], word, Role.KEY, 0.6 * term.share) for word in words[:_MOST_RESPELLED]]
    return list({term.key: term for term in others if term.key not in occurring}.values())


def affordable(
    weighted: Iterable[tuple[float, Positions]], most: int = _MOST_POSTINGS
) -> list[tuple[float, Positions]]:
    """The weightiest postings that fit the budget, and at least one list."""
    chosen: list[tuple[float, Positions]] = []
    for weight, positions in sorted(weighted, key=lambda item: -item[0]):
        if len(positions) and (len(positions) <= most or not chosen):
            chosen.append((weight, positions))
            most -= len(positions)
    return chosen


def summed(weighted: Sequence[tuple[float, Positions]]) -> tuple[Positions, NDArray[np.float32]]:
    """The distinct positions, ascending, each with the weight of the lists it is in."""
    if not weighted:
        return np.empty(0, np.intp), np.empty(0, np.float32)
    packed = np.concatenate([positions << 10 | number for number, (_, positions) in enumerate(weighted)])
    packed.sort()
    firsts = np.flatnonzero(np.diff(packed >> 10, prepend=-1) != 0)
    weights = np.array([weight for weight, _ in weighted], np.float32)
    return packed[firsts] >> 10, np.add.reduceat(weights[packed & 1023], firsts)


@dataclass(frozen=True)
class Subjects:
    """How surely the question names each account and chat: 1, or less where a name fits several."""

    speakers: dict[int, float]
    first_speakers: dict[int, float]
    """Of the first name alone, which is usually the one the question is about."""
    chats: dict[int, float]
    """Private chats with a named contact, and named groups."""
    first_chats: dict[int, float]
    homes: list[set[int]]
    """For each mention, the private chats of those it names. There the name is a greeting, not a subject."""


def subjects_of(question: Question, directory: Directory) -> Subjects:
    speakers: list[dict[int, float]] = []
    chats: list[dict[int, float]] = []
    for mention in question.mentions:
        share = len(mention.people) ** -0.5 if mention.people else 0
        speakers.append({account: share for who in mention.people for account in directory.accounts[who]})
        contacts = [who for who in mention.people if who != OWNER]
        places = {chat: share for who in contacts for chat in directory.private_chats.get(who, ())}
        if places := places | dict.fromkeys(mention.groups, 1.0):
            chats.append(places)
    if question.is_about_asker:
        speakers.append(dict.fromkeys(directory.accounts.get(OWNER, ()), 0.5))
    first_speakers = speakers[0] if speakers else {}
    homes = [
        {chat for who in mention.people for chat in directory.private_chats.get(who, ())}
        for mention in question.mentions
    ]
    return Subjects(_merged(speakers), first_speakers, _merged(chats), chats[0] if chats else {}, homes)


def _merged(tables: list[dict[int, float]]) -> dict[int, float]:
    return dict(sorted((item for table in tables for item in table.items()), key=lambda item: item[1]))


def shares_of(ids: NDArray[Any], shares: dict[int, float]) -> NDArray[np.float32]:
    table = np.zeros(max(shares, default=0) + 2, np.float32)
    table[list(shares)] = list(shares.values())
    return table.take(ids, mode="clip")


def anyone(limits: Limits) -> Limits:
    """What may serve as context: a speaker filter picks the hits, not their surroundings."""
    return replace(limits, accounts=None)
