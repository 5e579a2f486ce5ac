"""The shape of every chat, as columns from the index: enough to plan and to measure without reading any text."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weloom_pipeline.search.shelves import NOTES
from weloom_pipeline.store.messages import Message, get_messages
from weloom_pipeline.store.record import Connection, rows, snapshot
from weloom_pipeline.store.segments import load_index, postings
from weloom_pipeline.vocabulary import EPISODE_GAP, OWNER, Flag, week_of

NOBODY = -1
FILLER_QUALITY = 30
"""What cleaning scores an "ok" or a laugh."""
_COLUMNS = ("message_id", "create_time", "chat_id", "account_id", "length", "quality", "flags")


@dataclass(frozen=True)
class Talk:
    """Kept messages in time order, one array a column."""

    position: NDArray[Any]
    """Each message's place in the index."""
    message_id: NDArray[Any]
    time: NDArray[Any]
    person: NDArray[Any]
    length: NDArray[Any]
    quality: NDArray[Any]
    flags: NDArray[Any]
    edit: NDArray[Any]
    """A checksum of the text where two exports read a message differently; else 0."""

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, chosen: slice | NDArray[Any]) -> "Talk":
        return Talk(*(getattr(self, name)[chosen] for name in _TALK_COLUMNS))

    def having(self, flag: Flag) -> NDArray[np.bool_]:
        marked: NDArray[np.bool_] = self.flags & flag.value > 0
        return marked

    @cached_property
    def opens_episode(self) -> NDArray[np.bool_]:
        opens = np.ones(len(self), np.bool_)
        weeks = week_of(self.time)
        opens[1:] = (self.time[1:] - self.time[:-1] > EPISODE_GAP) | (weeks[1:] != weeks[:-1])
        return opens

    def episodes_with(self, person_id: int) -> "Talk":
        episode = np.cumsum(self.opens_episode)
        is_wanted = np.zeros(len(self) + 1, np.bool_)
        is_wanted[episode[self.person == person_id]] = True
        return self[is_wanted[episode]]

    def digest(self, span: slice = slice(None)) -> str:
        """Changes with any message. Names and links between accounts are left out: a rename must cost nothing."""
        columns = self.message_id[span], self.length[span], self.edit[span], self.person[span] == OWNER
        return hashlib.sha256(b"".join(column.tobytes() for column in columns)).hexdigest()


_TALK_COLUMNS = [column.name for column in fields(Talk)]


class Histories:
    """Every chat at one revision of the record."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        with snapshot(db):
            self._index = load_index(db, _COLUMNS)
            accounts = np.array(rows(db, "select account_id, person_id from accounts"), np.int64).reshape(-1, 2)
            statement = """
                select message_id, normalized_content from cleaned_messages
                where message_id in (select message_id from message_variants) order by 1"""
            edits = [(message_id, zlib.crc32(text.encode())) for message_id, text in rows(db, statement)]
        self._edits = np.array([*edits, (2**32 - 1, 0)], np.uint32).T.copy()
        self._people = np.full(
            max(accounts[:, 0].max(initial=0), self._index["account_id"].max(initial=0)) + 1, NOBODY, np.int32
        )
        self._people[accounts[:, 0]] = accounts[:, 1]
        chats = self._index["chat_id"]
        starts = np.flatnonzero(np.r_[True, chats[1:] != chats[:-1]][: len(chats)]).tolist()
        self._runs: dict[int, list[tuple[int, int]]] = {}
        for start, end in zip(starts, [*starts[1:], len(chats)], strict=False):
            self._runs.setdefault(int(chats[start]), []).append((start, end))

    def talk(self, chat_ids: Iterable[int]) -> Talk:
        index, at = self._index, self._positions(chat_ids)
        message_ids = index["message_id"][at]
        edited, checksums = self._edits
        nearest = edited.searchsorted(message_ids)
        return Talk(
            at, message_ids, index["create_time"][at], self._people[index["account_id"][at]],
            index["length"][at], index["quality"][at], index["flags"][at],
            checksums[nearest] * (edited[nearest] == message_ids),
        )  # fmt: skip

    def message_ids(self, chat_ids: Iterable[int]) -> NDArray[Any]:
        return self._index["message_id"][self._positions(chat_ids)]

    def _positions(self, chat_ids: Iterable[int]) -> NDArray[np.intp]:
        runs = [np.arange(*run) for chat_id in chat_ids for run in self._runs.get(chat_id, [])]
        at = np.concatenate([np.empty(0, np.intp), *runs])
        at = at[self._index.is_live[at]]
        in_order: NDArray[np.intp] = at[np.argsort(self._index["create_time"][at], kind="stable")]
        return in_order

    def holding(self, terms: Iterable[int]) -> NDArray[np.bool_]:
        """For each position of the index, whether its message holds one of these search terms."""
        holds = np.zeros(len(self._index), np.bool_)
        for positions in postings(self.db, self._index, list(terms)):
            holds[positions] = True
        return holds

    def read(self, message_ids: NDArray[Any]) -> list[Message]:
        return read_messages(self.db, message_ids.tolist())


def read_messages(db: Connection, message_ids: Sequence[int]) -> list[Message]:
    """In the order given. Persona and reference events never happened, so no report reads them."""
    found = get_messages(db, message_ids)
    ordered = (found[message_id] for message_id in message_ids if message_id in found)
    return [message for message in ordered if message.text and message.kind not in NOTES]


def evenly(items: NDArray[Any], most: int) -> NDArray[Any]:
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]


def is_chinese(texts: Iterable[str]) -> bool:
    """Whether Chinese characters outnumber other words. Kana count against them."""
    text = " ".join(text[:200] for text in texts)
    return len(re.findall("[一-鿿]", text)) >= len(re.findall(r"[぀-ヿ]|[^\W\d一-鿿぀-ヿ]+", text))
