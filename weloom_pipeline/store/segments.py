"""The term index in the record: immutable segments, each over whole weeks of some chats.

A segment lists its kept messages in chat and time order, and a message's place in that list is its position.
It has one array a column of `ARRAYS`, blocks of postings, its distinct words, and an FTS5 table of the order of those
words, whose rowids are positions. A later segment takes a week over by marking the older positions dead, so an import
rewrites little.
"""

import json
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import apsw
import numpy as np
from numpy.typing import NDArray

from weloom_pipeline.store.record import Connection, get_meta, reserve, rows, snapshot, value
from weloom_pipeline.vocabulary import LONG_GAP, week_of

ARRAYS = {
    "message_id": "<u4",
    "create_time": "<i8",
    "chat_id": "<i4",
    "account_id": "<i4",
    "length": "<u2",
    "quality": "u1",
    "flags": "u1",
    # On a burst's first message: how many positions back the burst it answers starts; else 0.
    "answers": "<u4",
}
WORDS = "words"
PHRASE_TABLES = {"data": "id, block", "idx": "segid, term, pgno"}
_TERM_BITS = 40


@dataclass(frozen=True)
class Index:
    """Every segment's arrays, end to end, as one revision of the record had them."""

    revision: int
    segments: dict[int, slice]
    arrays: dict[str, NDArray[Any]]
    is_live: NDArray[np.bool_]

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.arrays[name]

    def __len__(self) -> int:
        return len(self.is_live)

    @cached_property
    def has_dead(self) -> bool:
        return not self.is_live.all()


def load_index(db: Connection, names: Iterable[str] = ARRAYS) -> Index:
    with snapshot(db):
        listed = rows(db, "select segment_id, size, dead from segments order by 1")
        total = sum(size for _, size, _ in listed)
        arrays = {name: np.empty(total, ARRAYS[name]) for name in names}
        is_live, segments, start = np.ones(total, np.bool_), {}, 0
        for segment_id, size, dead in listed:
            segments[segment_id] = span = slice(start, start := start + size)
            if dead:
                is_live[span] = ~np.unpackbits(np.frombuffer(dead, np.uint8), count=size).view(np.bool_)
            for name, array in arrays.items():
                row = value(db, "select rowid from segment_arrays where segment_id = ? and name = ?", segment_id, name)
                with db.blob_open("main", "segment_arrays", "data", row, False) as blob:
                    blob.read_into(array[span].view(np.uint8).data)
        return Index(get_meta(db, "revision"), segments, arrays, is_live)


def postings(db: Connection, index: Index, terms: Sequence[int]) -> list[NDArray[np.intp]]:
    """For each term, the live positions that hold it, ascending."""
    statement = """
        select t.key, s.key, terms, ends, gaps from json_each(?) t cross join json_each(?) s cross join postings
        where block_key = (select max(block_key) from postings where block_key between s.value and s.value | t.value)
    """
    bases = [segment_id << _TERM_BITS for segment_id in index.segments]
    offsets = [span.start for span in index.segments.values()]
    runs: list[list[tuple[int, bytes]]] = [[] for _ in terms]
    for number, segment, keys, ends, gaps in db.execute(statement, (json.dumps(terms), json.dumps(bases))):
        keys, ends = memoryview(keys).cast("q"), memoryview(ends).cast("I")
        at = bisect_left(keys, terms[number])
        if at < len(keys) and keys[at] == terms[number]:
            runs[number].append((offsets[segment], gaps[2 * ends[at - 1] if at else 0 : 2 * ends[at]]))
    found = [_decode(term_runs) for term_runs in runs]
    return [positions[index.is_live[positions]] for positions in found] if index.has_dead else found


def _decode(runs: list[tuple[int, bytes]]) -> NDArray[np.intp]:
    """One term's gaps in several segments, each with its segment's first position, as positions."""
    gaps = np.frombuffer(b"".join(run for _, run in runs), "<u2")
    positions, start = gaps.astype(np.intp), 0
    for offset, run in runs:
        part = positions[start : (start := start + len(run) // 2)]
        part[0] += offset
        part.cumsum(out=part)
    is_filler = gaps == LONG_GAP
    return positions[~is_filler] if is_filler.any() else positions


def phrase_positions(db: Connection, index: Index, words: Sequence[str]) -> NDArray[np.intp]:
    """The positions, live or dead, where these folded words come in a row, ideographs aside."""
    found, expression = [np.empty(0, np.intp)], f'"{" ".join(words)}"'
    for segment_id, span in index.segments.items():
        table = phrase_table(segment_id)
        if listed := value(db, f"select group_concat(rowid) from {table} where {table} match ?", expression):
            found.append(np.fromstring(listed, np.intp, sep=",") + span.start)
    return np.concatenate(found)


def word_lists(db: Connection) -> str:
    """The distinct words of each segment, one a line."""
    lists = rows(db, "select cast(data as text) from segment_arrays where name = ?", WORDS)
    return "\n".join(words for (words,) in lists)


def phrase_table(segment_id: int) -> str:
    return f"phrases_{segment_id}"


def _create_phrase_table(db: Connection, name: str) -> None:
    db.execute(f"create virtual table {name} using fts5(tokens, content='', columnsize=0, tokenize='ascii')")


def index_phrases(token_lists: Iterable[tuple[int, str]]) -> dict[str, list[Any]]:
    """Build an FTS5 index away from the record, and return its tables' rows for `add_segment` to copy in.

    Each item is a position and a JSON object of texts by offset from it: one statement, free of the interpreter lock.
    """
    db = apsw.Connection(":memory:")
    _create_phrase_table(db, "phrases")
    db.execute("insert into phrases (phrases, rank) values ('hashsize', 67108864); begin")
    for first, tokens in token_lists:
        db.execute("insert into phrases (rowid, tokens) select ? + key, value from json_each(?)", (first, tokens))
    db.execute("commit")
    tables = {name: rows(db, f"select {columns} from phrases_{name}") for name, columns in PHRASE_TABLES.items()}
    db.close()
    return tables


def add_segment(
    db: Connection,
    arrays: Mapping[str, bytes],
    blocks: Iterable[tuple[int, bytes, bytes, bytes]],
    phrases: Mapping[str, list[Any]],
) -> None:
    segment_id = reserve(db, "next_segment_id", 1)
    size = len(arrays["flags"])
    db.execute("insert into segments (segment_id, size, live) values (?1, ?2, ?2)", (segment_id, size))
    db.executemany(f"insert into segment_arrays values ({segment_id}, ?, ?)", arrays.items())
    db.executemany(f"insert into postings values ({segment_id << _TERM_BITS} | ?, ?, ?, ?)", blocks)
    table = phrase_table(segment_id)
    _create_phrase_table(db, table)
    for name, columns in PHRASE_TABLES.items():
        marks = ", ".join("?" for _ in columns.split())
        db.executemany(f"insert or replace into {table}_{name} ({columns}) values ({marks})", phrases[name])


def drop_segment(db: Connection, segment_id: int) -> None:
    first = segment_id << _TERM_BITS
    db.execute("delete from postings where block_key between ? and ?", (first, first + (1 << _TERM_BITS) - 1))
    db.execute("delete from segment_arrays where segment_id = ?", (segment_id,))
    db.execute("delete from segments where segment_id = ?", (segment_id,))
    db.execute(f"drop table {phrase_table(segment_id)}")


def week_keys(chat_ids: Any, weeks: Any) -> Any:
    """One integer for a week of a chat, from 64-bit arrays, series or expressions."""
    return chat_ids * 2**20 + weeks + 1


def live_weeks(index: Index) -> NDArray[np.int64]:
    """Each position's week key, or 0 where it is dead."""
    keys: NDArray[np.int64] = week_keys(index["chat_id"].astype(np.int64), week_of(index["create_time"]))
    return keys * index.is_live


def retire_weeks(db: Connection, keys: NDArray[np.int64], *, must_purge: bool = False) -> None:
    """Mark these weeks dead wherever they are indexed, and drop the segments that leaves empty."""
    index = load_index(db, ("chat_id", "create_time"))
    is_retired = np.isin(live_weeks(index), keys)
    for segment_id, span in index.segments.items():
        if not is_retired[span].any():
            continue
        is_live = index.is_live[span] & ~is_retired[span]
        if is_live.any():
            statement = "update segments set dead = ?, live = ?, must_purge = must_purge or ? where segment_id = ?"
            db.execute(statement, (np.packbits(~is_live).tobytes(), int(is_live.sum()), must_purge, segment_id))
        else:
            drop_segment(db, segment_id)
