"""The memories' keyword index. It uses the archive's terms, and is written in the same transaction as a memory."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from weloom_pipeline.memory.keys import key_words
from weloom_pipeline.memory.model import Memory
from weloom_pipeline.memory.rules.cues import words_for
from weloom_pipeline.search.thesaurus import related
from weloom_pipeline.store.record import Connection, rows, value
from weloom_pipeline.text.terms import POSITION_BITS, fold, split

Terms = dict[int, float]
"""Each term's weight."""

PAIR_WEIGHT = 1.0
_ID_BITS = 40
# How many memories of one term are read at first: the most important, then the newest.
_DEPTH = 2000
_PLAIN_CHARACTERS = "我你他她它们的了是在有和与就都也还很不吗呢吧啊呀么什这那哪个些一要会去说请把给对里时候怎样"
_PLAIN_WORDS = """a an the i me my we our you your he she it they is am are was were be been do does did have has had
    to of in on at for with and or but that this what when where who which how why will would can s t m ll about"""


@cache
def _plain_terms() -> frozenset[int]:
    found = split([first + second for first in _PLAIN_CHARACTERS for second in _PLAIN_CHARACTERS] + [_PLAIN_WORDS])
    return frozenset((np.concatenate([found.pairs, found.singles, found.stems]) >> POSITION_BITS).tolist())


def terms_of(text: str) -> Terms:
    found, plain = split([text]), _plain_terms()
    groups = (found.singles, 0.4), (found.pairs, PAIR_WEIGHT), (found.stems, 1.4)
    return {term: weight for terms, weight in groups for term in (terms >> POSITION_BITS).tolist() if term not in plain}


def shares_a_word(query: str, text: str) -> bool:
    """Whether a character that both hold is a word in either: 猫 in 养了一只猫 is, but 子 in 孩子 and 量子 is not."""
    import rjieba

    words = (re.sub(f"[{_PLAIN_CHARACTERS}]", "", word) for word in rjieba.cut(fold(f"{query}\n{text}"), False))
    alone = terms_of(" ".join(word for word in words if len(word) == 1))
    return bool(alone.keys() & terms_of(query).keys() & terms_of(text).keys())


def related_words(query: str) -> str:
    """What a memory might say in place of the query's words: 跑步 for 运动."""
    folded = fold(query[:200])
    pairs = (folded[at : at + 2] for at in range(len(folded) - 1))
    words = [*re.findall("[a-z]{3,}", folded), *(pair for pair in pairs if not pair.isascii())]
    return " ".join(dict.fromkeys(other for word in words for other in related(word)))


def searchable_text(memory: Memory) -> str:
    feeling = "讨厌 不喜欢 hate dislike" if memory.value == "dislike" else memory.emotion or ""
    return "\n".join((memory.text, key_words(memory.key), words_for(memory.subject), feeling))


def add(db: Connection, partition_id: int, memory: Memory) -> None:
    terms = [*terms_of(searchable_text(memory)), *(-term for term in terms_of(memory.trigger or ""))]
    rank = round(memory.importance * 10) << _ID_BITS | memory.memory_id
    statement = "insert into memory_terms select ?, value, ? from json_each(?)"
    db.execute(statement, (partition_id, rank, json.dumps(terms)))
    packed = np.array(terms, "<i8").tobytes()
    db.execute("insert into memory_term_lists values (?, ?, ?)", (memory.memory_id, rank, packed))


def remove(db: Connection, partition_id: int, memory_id: int) -> None:
    for rank, packed in rows(db, "delete from memory_term_lists where memory_id = ? returning rank, terms", memory_id):
        db.execute(
            "delete from memory_terms where partition_id = ? and rank = ? and term in (select value from json_each(?))",
            (partition_id, rank, json.dumps(np.frombuffer(packed, "<i8").tolist())),
        )


def sets_off(trigger: str | None, query: str) -> bool:
    """Whether a query brings up one of a habit's comma-separated triggers."""
    asked = terms_of(query)
    for phrase in fold(trigger or "").split(","):
        terms = terms_of(phrase)
        if terms and sum(weight for term, weight in terms.items() if term in asked) >= 0.6 * sum(terms.values()):
            return True
    return False


@dataclass
class Lookup:
    """One query's way through the index of one partition."""

    db: Connection
    partition_id: int
    query: str

    def __post_init__(self) -> None:
        self.terms = terms_of(self.query)
        total = value(self.db, "select max(memory_id) from memories") or 0
        self._ranks = self._read(_DEPTH)
        # A term that fills its depth is commoner than it shows, by an amount not worth counting.
        counts = {term: len(ranks) if len(ranks) < _DEPTH else total / 2 for term, ranks in self._ranks.items()}
        self.weights = {
            term: self.terms[abs(term)] * float(np.log1p(total / count)) for term, count in counts.items() if count
        }

    def _read(self, depth: int) -> dict[int, NDArray[np.int64]]:
        statement = """
            select key, (select group_concat(rank, ' ') from (
                select rank from memory_terms where partition_id = ?1 and term = value order by rank desc limit ?2))
            from json_each(?3)"""
        wanted = [*self.terms, *(-term for term in self.terms)]
        found = rows(self.db, statement, self.partition_id, depth, json.dumps(wanted))
        return {wanted[at]: np.fromstring(ranks, np.int64, sep=" ") for at, ranks in found if ranks}

    def pages(self) -> Iterator[list[int]]:
        """Matching memories, best first, in growing pages for as long as the caller's filters leave too few."""
        best = self._best_first()
        yield best[:300].tolist()
        yield best[300:].tolist()
        if any(len(ranks) == _DEPTH for ranks in self._ranks.values()):
            self._ranks = self._read(-1)
            yield self._best_first().tolist()

    def _best_first(self) -> NDArray[np.int64]:
        if not self._ranks:
            return np.zeros(0, np.int64)
        ranks, places = np.unique(np.concatenate(list(self._ranks.values())), return_inverse=True)
        weights = np.repeat([self.weights[term] for term in self._ranks], list(map(len, self._ranks.values())))
        best = ranks[np.argsort(np.bincount(places, weights), kind="stable")[::-1]]
        return np.asarray(best & (2**_ID_BITS - 1), np.int64)

    def coverage(self, memory: Memory, packed_terms: bytes) -> float:
        """The share of the query's known terms, by weight, that a memory holds."""
        held = self.terms.keys() & np.frombuffer(packed_terms, "<i8").tolist()
        is_slight = all(self.terms[term] < PAIR_WEIGHT for term in held)
        # 我戒烟了 is kept under 烟, though neither 戒烟 nor 抽烟 has it as a word of its own.
        thing = memory.key.partition(":")[2]
        is_named = bool(thing) and thing in self.query
        if not held or (is_slight and not is_named and not shares_a_word(self.query, searchable_text(memory))):
            return 0
        known = sum(weight for term, weight in self.weights.items() if term > 0)
        return sum(self.weights[term] for term in held) / known
