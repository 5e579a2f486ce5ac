"""Find the query as it was typed: a phrase, one character, part of a word, or punctuation."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import reduce

import numpy as np

from weloom_pipeline.search.shelves import Limits, Positions, Shelf, read_texts
from weloom_pipeline.store.record import Connection
from weloom_pipeline.store.segments import phrase_positions
from weloom_pipeline.text.terms import LETTER, MARK, POSITION_BITS, fold, split, tokens

_LONGEST = 80
"""Tokens. A longer query is found well enough by its terms."""
_MOST_WORDS = 200
_MOST_READ = 3000
_NO_LETTER = r"[^0-9a-z\u00c0-\u052f]"


class Match(IntEnum):
    NONE = 0
    FRAGMENT = 1
    """It begins or ends inside a word."""
    PHRASE = 2
    """The same words in order, with other spaces or punctuation."""
    EXACT = 3


class Needle:
    """A folded query. Nothing in it is ever syntax: FTS5 is given only its letters, in quotes."""

    def __init__(self, folded: str) -> None:
        self.text = folded
        spans = [span for span in tokens(folded) if span[2] != MARK]
        self.words = [folded[start:end] for start, end, _ in spans]
        self.open_start = bool(spans) and spans[0][2] == LETTER and spans[0][0] == 0
        self.open_end = bool(spans) and spans[-1][2] == LETTER and spans[-1][1] == len(folded)
        self.is_wanted = bool(folded) and len(spans) <= _LONGEST

    def grades(self, texts: Sequence[str]) -> list[Match]:
        if not self.is_wanted:
            return [Match.NONE] * len(texts)
        folded = fold("\0".join(texts)).split("\0")
        longest = max(self.words, key=len, default=self.text)
        return [self._grade(text) if longest in text else Match.NONE for text in folded]

    def _grade(self, text: str) -> Match:
        if not all(word in text for word in self.words):
            return Match.NONE
        start = f"(?:^|{_NO_LETTER})" if self.words and re.match("[0-9a-z]", self.words[0]) else ""
        end = f"(?:$|{_NO_LETTER})" if self.words and re.match("[0-9a-z]", self.words[-1]) else ""
        occurs = self.text in (text := " ".join(text.split()))
        if occurs and re.search(start * self.open_start + re.escape(self.text) + end * self.open_end, text):
            return Match.EXACT
        if self.words and re.search(start + r"[\W_]*".join(map(re.escape, self.words)) + end, text):
            return Match.PHRASE
        return Match.FRAGMENT if occurs else Match.NONE

    def find(self, db: Connection, shelf: Shelf, limits: Limits, count: int) -> tuple[Positions, int]:
        """The latest `count` allowed positions that hold it, best matches first, and how many hold it exactly."""
        found: dict[int, Match] = {}
        for wanted, positions in self._leads(db, shelf) if self.is_wanted else ():
            positions = positions[shelf.allowed(limits)[positions]]
            times = shelf.index["create_time"][positions]
            if len(positions) > _MOST_READ:
                latest = times >= np.partition(times, -_MOST_READ)[-_MOST_READ]
                positions, times = positions[latest], times[latest]
            positions = positions[np.argsort(-times, kind="stable")[:_MOST_READ]]
            for some in filter(len, np.split(positions, [count, 4 * count + 200])):
                grades = self.grades(read_texts(db, shelf.index["message_id"][some]))
                found |= {at: grade for at, grade in zip(some.tolist(), grades, strict=True) if grade}
                if sum(grade >= wanted for grade in found.values()) >= count:
                    break
            if len(found) >= count:
                break
        best = sorted(found, key=lambda at: -found[at])[:count]
        return np.array(best, np.intp), sum(found[at] == Match.EXACT for at in best)

    def _leads(self, db: Connection, shelf: Shelf) -> Iterator[tuple[Match, Positions]]:
        """Positions that may hold it whole, then those that may hold it inside longer words."""
        terms = split([self.text])
        has_phrases = shelf.texts is None and (len(self.words) > 1 or self.open_start)
        keys = np.unique((terms.marks if has_phrases else terms.everything()) >> POSITION_BITS).tolist()
        holding = _common(shelf.postings(db, keys)) if keys else None
        if has_phrases:
            phrases = phrase_positions(db, shelf.index, _quoted(self.words))
            if holding is not None and len(phrases):
                yield Match.EXACT, _common([phrases, holding])
            yield (Match.EXACT if holding is None else Match.PHRASE), phrases
        else:
            yield Match.EXACT, np.arange(len(shelf.index)) if holding is None else holding
        if self.open_start or self.open_end:
            yield Match.FRAGMENT, self._fragments(db, shelf)

    def _fragments(self, db: Connection, shelf: Shelf) -> Positions:
        if shelf.texts is not None:
            return np.arange(len(shelf.index))
        if len(self.words) > 1:
            whole = self.words[self.open_start :]
            return phrase_positions(db, shelf.index, _quoted(whole) + "*" * self.open_end)
        listed, fragment, longer, at = shelf.words(db), self.words[0], set[str](), 0
        while len(longer) < _MOST_WORDS and (at := listed.find(fragment, at)) >= 0:
            start, at = listed.rfind("\n", 0, at) + 1, listed.find("\n", at) % (len(listed) + 1)
            longer.add(listed[start:at])
        longer.discard(fragment)
        expression = " OR ".join(_quoted([word]) for word in longer)
        return phrase_positions(db, shelf.index, expression) if longer else np.empty(0, np.intp)


def _quoted(words: Sequence[str]) -> str:
    return f'"{" ".join(words)}"'


def _common(lists: list[Positions]) -> Positions:
    def both(fewer: Positions, more: Positions) -> Positions:
        return fewer[more.take(more.searchsorted(fewer), mode="clip") == fewer] if len(fewer) else fewer

    return reduce(both, sorted(lists, key=len))
