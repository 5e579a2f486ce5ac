"""The messages that can be searched: the built index, and those recorded since. Both are read the same way."""

import json
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from weloom_pipeline.store import segments
from weloom_pipeline.store.record import Connection, rows
from weloom_pipeline.store.segments import ARRAYS, Index
from weloom_pipeline.text.terms import POSITION_BITS, split
from weloom_pipeline.vocabulary import Flag, week_of

Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]
Kept = TypeVar("Kept")

NOTES = ("persona", "reference")
"""Kinds of message that are not things that happened. Search leaves them out."""
_SLOWEST_REPLY = 16 * 3600
_MOST_KEPT, _MOST_TERMS = 24, 80


class Limits(Struct, frozen=True):
    """A scope and filters together, in the index's terms."""

    chats: frozenset[int] | None = None
    since: int | None = None
    until: int | None = None
    accounts: frozenset[int] | None = None


class TextIndex:
    """Postings held in memory, for texts too few or too new to have a segment."""

    def __init__(self, texts: Sequence[str], earlier: "TextIndex | None" = None) -> None:
        terms, before = split(texts), earlier.size if earlier else 0
        packed = np.sort(terms.everything()) + np.uint64(before)
        packed = packed[np.diff(packed, prepend=np.uint64(0)) != 0]
        self.size: int = before + len(texts)
        self.words: str = "\n".join([earlier.words if earlier else "", *terms.words])
        self.packed: NDArray[np.uint64] = (
            np.insert(earlier.packed, earlier.packed.searchsorted(packed), packed) if earlier else packed
        )

    def postings(self, terms: Sequence[int]) -> list[Positions]:
        return postings_in(self.packed, terms)


def postings_in(packed: NDArray[np.uint64], terms: Sequence[int]) -> list[Positions]:
    """Each term's positions, from sorted entries of `term << POSITION_BITS | position`."""
    lowest = np.array(terms, np.uint64) << POSITION_BITS
    last = (1 << POSITION_BITS) - 1
    spans = zip(packed.searchsorted(lowest), packed.searchsorted(lowest | last, "right"), strict=True)
    return [(packed[start:end] & last).astype(np.intp) for start, end in spans]


class Shelf:
    """An index with what is worked out from it. Threads share it, and it never changes."""

    def __init__(self, index: Index, texts: TextIndex | None = None) -> None:
        self.index, self.texts = index, texts
        self.live = int(np.count_nonzero(index.is_live))
        firsts = np.flatnonzero(self.flagged(Flag.STARTS_SCENE))
        self.scene_edges = np.append(firsts, len(index))
        self.scene_of = np.arange(len(firsts), dtype=np.int32).repeat(np.diff(self.scene_edges))
        self.scene_chat, self.scene_time = index["chat_id"][firsts], index["create_time"][firsts]
        self.episode_of = np.cumsum(index["flags"][firsts] & Flag.STARTS_EPISODE.value > 0, dtype=np.int32) - 1
        self._postings: dict[int, Positions] = {}
        self._kept: dict[Hashable, Any] = {}

    def flagged(self, flag: Flag) -> Mask:
        marked: Mask = self.index["flags"] & flag.value > 0
        return marked

    def kept(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """Remember what took a pass over the whole index."""
        if (found := self._kept.pop(key, None)) is None:
            found = make()
        self._kept[key] = found
        for oldest in list(self._kept)[:-_MOST_KEPT]:
            self._kept.pop(oldest, None)
        return found  # type: ignore[no-any-return]

    @cached_property
    def next_scene(self) -> NDArray[np.int32]:
        """The scene that goes on from each, or else the scene itself."""
        ends = self.scene_edges[1:-1]
        goes_on = continues(
            self.scene_chat[:-1], self.index["create_time"][ends - 1], self.scene_chat[1:], self.scene_time[1:]
        )
        following: NDArray[np.int32] = np.arange(len(self.episode_of), dtype=np.int32) + np.append(goes_on, False)
        return following

    def postings(self, db: Connection, terms: Sequence[int]) -> list[Positions]:
        """The steps of one search, and a twin's next search, ask for much the same terms."""
        known = self._postings
        if missing := list(set(terms) - known.keys()):
            found = self.texts.postings(missing) if self.texts else segments.postings(db, self.index, missing)
            if len(known) > _MOST_TERMS:
                known = {term: known[term] for term in terms if term in known}
            self._postings = known = known | dict(zip(missing, found, strict=True))
        return [known[term] for term in terms]

    def words(self, db: Connection) -> str:
        """Every word, each between two line breaks."""
        return self.kept("words", lambda: f"\n{self.texts.words if self.texts else segments.word_lists(db)}\n")

    def allowed(self, limits: Limits) -> Mask:
        def make() -> Mask:
            index = self.index
            mask = index.is_live.copy()
            for name, wanted in (("chat_id", limits.chats), ("account_id", limits.accounts)):
                if wanted is not None:
                    mask &= among(index[name], wanted)
            if limits.since is not None:
                mask &= index["create_time"] >= limits.since
            if limits.until is not None:
                mask &= index["create_time"] <= limits.until
            mask.flags.writeable = False
            return mask

        return self.kept(limits, make)

    def open_scenes(self, limits: Limits) -> Mask:
        """The scenes that hold an allowed message."""

        def make() -> Mask:
            allowed, firsts = self.allowed(limits), self.scene_edges[:-1]
            is_open: Mask = allowed[firsts] if limits == Limits() else np.logical_or.reduceat(allowed, firsts)
            return is_open

        return self.kept(("scenes", limits), make)

    def positions_of(self, scenes: NDArray[Any]) -> Positions:
        starts = self.scene_edges[scenes]
        sizes = self.scene_edges[scenes + 1] - starts
        positions: Positions = np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)
        return positions


def continues(chat: NDArray[Any], time: NDArray[Any], next_chat: NDArray[Any], next_time: NDArray[Any]) -> Mask:
    """Whether each message may answer the one before. People reply hours later, though the episode has ended."""
    silence = next_time - time
    is_near: Mask = (chat == next_chat) & (silence >= 0) & (silence <= _SLOWEST_REPLY)
    # Weeks may lie in different segments, and rankings must not depend on that.
    is_near &= week_of(time) == week_of(next_time)
    return is_near


def among(ids: NDArray[Any], wanted: frozenset[int] | set[int]) -> Mask:
    """`np.isin`, but quick for small positive ids."""
    if len(wanted) == 1:
        found: Mask = ids == next(iter(wanted))
        return found
    table = np.zeros(max(wanted, default=0) + 2, np.bool_)
    table[list(wanted)] = True
    return table.take(ids, mode="clip")


def read_texts(db: Connection, message_ids: NDArray[Any]) -> list[str]:
    """Cleaned texts, in order. A note's is empty."""
    statement = """
        select message_id, normalized_content from json_each(?) cross join cleaned_messages on message_id = value
        where is_speech or content_kind not in (?, ?)
    """
    ids = message_ids.tolist()
    found = dict(rows(db, statement, json.dumps(ids), *NOTES))
    return [found.get(message_id, "") for message_id in ids]


def recorded_shelf(db: Connection, earlier: Shelf | None) -> Shelf | None:
    """The messages recorded since the last build, each an episode of its own. Only new ones are read."""
    statement = """
        select message_id, create_time, chat_id, coalesce(account_id, 0), min(length(normalized_content), 65535),
            cast(100 * quality_score as integer), ? | is_speech, 0, normalized_content
        from unindexed_messages cross join cleaned_messages using (message_id)
        where message_id > ? and is_kept order by 1
    """
    flags = Flag.STARTS_BURST | Flag.STARTS_SCENE | Flag.STARTS_EPISODE
    added = rows(db, statement, flags.value, int(earlier.index["message_id"][-1]) if earlier else 0)
    if not added:
        return earlier
    *columns, texts = zip(*added, strict=True)
    arrays = {name: np.array(column, ARRAYS[name]) for name, column in zip(ARRAYS, columns, strict=True)}
    if earlier:
        arrays = {name: np.concatenate([earlier.index[name], array]) for name, array in arrays.items()}
    index = Index(0, {}, arrays, np.ones(len(arrays["flags"]), np.bool_))
    return Shelf(index, TextIndex(texts, earlier.texts if earlier else None))
