"""Find the query as it was typed: a phrase, one character, part of a word, or punctuation.

Postings narrow the field, and the text itself decides. Pairs of ideographs pin a Chinese phrase down well; a phrase
of common words needs their order too, which FTS5 knows.
"""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import reduce

import numpy as np

from weloom_pipeline.search.question import plain_terms
from weloom_pipeline.search.shelves import Limits, Positions, Shelf, read_texts
from weloom_pipeline.store.record import Connection
from weloom_pipeline.store.segments import phrase_positions
from weloom_pipeline.text.terms import LETTER, MARK, fold, ideograph_term, tokens, word_terms

_LONGEST = 200
"""Tokens. A longer query is found well enough by its terms."""
_FEW = 300
"""Reading this many messages is quicker than narrowing them further."""
_MOST_WORDS = 400
_MOST_READ = 50_000
_LETTER = r"[0-9a-z\u00c0-\u052f]"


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
        spans = tokens(folded)
        self.tokens = [folded[start:end] for start, end, kind in spans if kind != MARK]
        self.words = [folded[start:end] for start, end, kind in spans if kind == LETTER]
        self.marks = [ideograph_term(folded[start]) for start, _, kind in spans if kind == MARK]
        self.open_start = bool(spans) and spans[0][2] == LETTER and spans[0][0] == 0
        self.open_end = bool(spans) and spans[-1][2] == LETTER and spans[-1][1] == len(folded)
        self.is_wanted = bool(folded) and len(spans) <= _LONGEST

    def grades(self, texts: Sequence[str]) -> list[Match]:
        if not (self.is_wanted and texts):
            return [Match.NONE] * len(texts)
        folded, places = fold("\0".join(texts)).split("\0"), range(len(texts))
        for token in sorted(set(self.tokens), key=len, reverse=True):
            places = [at for at in places if token in folded[at]]  # type: ignore[assignment]
        grades = [Match.NONE] * len(texts)
        for at in places:
            grades[at] = self._grade(" ".join(folded[at].split()))
        return grades

    def _grade(self, text: str) -> Match:
        occurs = self.text in text
        if occurs and not (self.open_start or self.open_end):
            return Match.EXACT
        start = f"(?<!{_LETTER})" if self.words and self.tokens[0] == self.words[0] else ""
        end = f"(?!{_LETTER})" if self.words and self.tokens[-1] == self.words[-1] else ""
        if occurs and re.search(start * self.open_start + re.escape(self.text) + end * self.open_end, text):
            return Match.EXACT
        if self.tokens and re.search(start + r"[\W_]*".join(map(re.escape, self.tokens)) + end, text):
            return Match.PHRASE
        return Match.FRAGMENT if occurs else Match.NONE

    def find(self, db: Connection, shelf: Shelf, limits: Limits, count: int) -> tuple[Positions, int]:
        """The latest `count` allowed positions that hold it, best matches first, and how many hold it exactly."""
        grades: dict[int, Match] = {}
        shortest = min(sum(map(len, self.tokens)), 2**16 - 1)
        # Chinese with spaces in it is nearly always a list of keywords, which many messages hold in another order.
        most = max(_FEW, count) if " " in self.text and len(self.words) < len(self.tokens) else _MOST_READ
        for wanted, positions in self._leads(db, shelf) if self.is_wanted else ():
            positions = positions[shelf.allowed(limits)[positions] & (shelf.index["length"][positions] >= shortest)]
            for some in _latest_first(shelf, positions, count, most):
                unread = [at for at in some.tolist() if at not in grades]
                grades |= zip(unread, self.grades(read_texts(db, shelf.index["message_id"][unread])), strict=True)
                if sum(grade >= wanted for grade in grades.values()) >= count:
                    break
            if sum(map(bool, grades.values())) >= count:
                break
        best = sorted(filter(grades.get, grades), key=lambda at: -grades[at])[:count]
        return np.array(best, np.intp), sum(grades[at] == Match.EXACT for at in best)

    def _leads(self, db: Connection, shelf: Shelf) -> Iterator[tuple[Match, Positions]]:
        """Positions that may hold it exactly, then as a phrase, then inside longer words."""
        terms = [term.key for term in plain_terms(self.text)]
        holding = _common(shelf.postings(db, terms)) if terms else np.arange(len(shelf.index))
        if len(self.words) > 1 and len(holding) > _FEW and shelf.texts is None:
            holding = _common([holding, phrase_positions(db, shelf.index, self.words)])
        if self.marks and len(holding):
            yield Match.EXACT, _common([holding, *shelf.postings(db, self.marks)])
        if terms:
            yield (Match.PHRASE if self.marks else Match.EXACT), holding
        elif not self.marks:
            yield Match.EXACT, holding
        if self.open_start or self.open_end:
            lists = shelf.postings(db, terms[self.open_start : len(terms) - self.open_end])
            edges = {self.words[0]} if self.open_start else set()
            for word in sorted(edges | ({self.words[-1]} if self.open_end else set()), key=lambda w: (-len(w), w)):
                if not lists or len(lists[0] if len(lists) == 1 else _common(lists)) > _FEW:
                    lists.append(self._within_words(db, shelf, word))
            yield Match.FRAGMENT, _common(lists)

    def _within_words(self, db: Connection, shelf: Shelf, part: str) -> Positions:
        """Where a word holds this one at the query's edge, as "birthday" holds "irth"."""
        listed, is_alone = shelf.words(db), len(self.tokens) == 1
        wanted = part if is_alone else f"{part}\n" if part == self.tokens[0] else f"\n{part}"
        longer, at = set[str](), 0
        while len(longer) < 20 * _MOST_WORDS and (at := listed.find(wanted, at)) >= 0:
            start, at = listed.rfind("\n", 0, at + 1) + 1, listed.find("\n", at + 1)
            longer.add(listed[start:at])
        words = sorted(longer - {part} if is_alone else longer, key=lambda word: (len(word), word))[:_MOST_WORDS]
        found = shelf.postings(db, list({word_terms(word)[0] for word in words}))
        positions = np.sort(np.concatenate([np.empty(0, np.intp), *found]))
        return positions.compress(np.diff(positions, prepend=-1) != 0)


def _latest_first(shelf: Shelf, positions: Positions, count: int, most: int) -> Iterator[Positions]:
    """In growing batches, since the first usually settles it."""
    times, read = shelf.index["create_time"][positions], 0
    while len(positions) and read < most:
        is_late = times >= np.partition(times, -(some := min(count, len(times))))[-some]
        yield positions[is_late][np.argsort(-times[is_late], kind="stable")][:most]
        positions, times, read, count = positions[~is_late], times[~is_late], read + count, 4 * count


def _common(lists: list[Positions]) -> Positions:
    def both(fewer: Positions, more: Positions) -> Positions:
        return fewer[more.take(more.searchsorted(fewer), mode="clip") == fewer] if len(fewer) else fewer

    return reduce(both, sorted(lists, key=len))
