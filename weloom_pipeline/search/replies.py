"""Find how a person really answered prompts like this one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from weloom_pipeline.search.lookup import Found, affordable, summed
from weloom_pipeline.search.results import Turn
from weloom_pipeline.search.shelves import Limits, Positions, Shelf, among
from weloom_pipeline.store.messages import Message, get_messages
from weloom_pipeline.store.record import Connection
from weloom_pipeline.text.secrets import MASK
from weloom_pipeline.vocabulary import Flag

_MOST_POSTINGS = 20_000
_MOST_BUBBLES = 12
_LEAST_LIKENESS = 0.15
_TYPICAL_AMONG = 2000


@dataclass(frozen=True)
class Pairs:
    """One person's replies, and the bursts they answer, by first position."""

    replies: Positions
    prompts: Positions
    """Ascending."""
    prompt_ends: Positions


def find_replies(
    db: Connection,
    shelf: Shelf,
    limits: Limits,
    prompt: str,
    found: list[Found],
    limit: int,
    toward: frozenset[int] | None,
) -> list[Turn]:
    """`limits.accounts` are the speaker's. Similar replies precede typical ones; those to `toward` lead each."""
    pairs = shelf.kept(("pairs", limits), lambda: _pairs(shelf, limits))
    if not (limit and len(pairs.replies)):
        return []
    reader = _Reader(db, shelf, limits, pairs)
    turns = reader.turns(_similar(shelf, pairs, prompt, found, toward, 2 * limit))
    if len(turns) < limit:
        typical = shelf.kept(("typical", limits, toward), lambda: _typical(shelf, pairs, toward))
        turns += reader.turns((at, 0.0) for at in typical[: 3 * limit])
    return turns[:limit]


def _pairs(shelf: Shelf, limits: Limits) -> Pairs:
    answers = shelf.index["answers"]
    replies = np.flatnonzero(shelf.allowed(limits) & (answers > 0))
    prompts = replies - answers[replies]
    order = prompts.argsort(kind="stable")
    starts = np.append(np.flatnonzero(shelf.flagged(Flag.STARTS_BURST)), len(answers))
    return Pairs(replies[order], prompts[order], starts[starts.searchsorted(prompts[order], "right")])


def _similar(
    shelf: Shelf, pairs: Pairs, prompt: str, found: list[Found], toward: frozenset[int] | None, count: int
) -> list[tuple[int, float]]:
    """By the share of the prompt's terms that a burst holds, less for one of another length."""
    index = shelf.index
    terms, held = affordable(((item.weight, item.postings[0]) for item in found), _MOST_POSTINGS), []
    for weight, positions in terms:
        at = pairs.prompts.searchsorted(positions, "right") - 1
        at = at[(at >= 0) & (positions < pairs.prompt_ends[at])]
        held.append((weight, at[np.diff(at, prepend=-1) != 0]))
    close, shares = summed(held)
    shares /= sum(weight for weight, _ in terms) or 1
    close, shares = close[shares >= _LEAST_LIKENESS], shares[shares >= _LEAST_LIKENESS]
    prompts, replies = pairs.prompts[close], pairs.replies[close]
    lengths = index["length"][prompts] + 4.0
    scores = shares * (np.minimum(lengths, len(prompt) + 4) / np.maximum(lengths, len(prompt) + 4)) ** 0.3
    scores *= 0.8 + 0.002 * index["quality"][replies]
    order = scores + among(index["account_id"][prompts], toward) if toward else scores
    leading = np.flatnonzero(order >= np.sort(order)[-count]) if len(order) > count else np.arange(len(order))
    best = leading[np.lexsort((-index["create_time"][replies[leading]], -order[leading]))[:count]]
    return list(zip(close[best].tolist(), scores[best].round(3).tolist(), strict=True))


def _typical(shelf: Shelf, pairs: Pairs, toward: frozenset[int] | None) -> list[int]:
    """Recent replies of about the person's usual length."""
    index = shelf.index
    groups = [np.arange(len(pairs.replies))]
    if toward:
        groups.insert(0, np.flatnonzero(among(index["account_id"][pairs.prompts], toward)))
    chosen: list[int] = []
    for group in filter(len, groups):
        times = index["create_time"][pairs.replies[group]]
        is_recent = times >= np.sort(times)[-min(len(times), _TYPICAL_AMONG)]
        group, times = group[is_recent], times[is_recent]
        lengths = np.log(index["length"][pairs.replies[group]] + 2.0)
        oddness = (np.abs(lengths - np.sort(lengths)[len(lengths) // 2]) / 0.3).astype(int)
        chosen += group[np.lexsort((-times, oddness))[:300]].tolist()
    return chosen


class _Reader:
    """Reads pairs as turns, skipping any that says what an earlier one said."""

    def __init__(self, db: Connection, shelf: Shelf, limits: Limits, pairs: Pairs) -> None:
        self.db, self.shelf, self.pairs = db, shelf, pairs
        self.seen = shelf.allowed(replace(limits, accounts=None, since=None))
        self.said: set[tuple[str, ...]] = set()

    def turns(self, scored: Iterable[tuple[int, float]]) -> list[Turn]:
        wanted = [(self._ids(self.pairs.prompts[at]), self._ids(self.pairs.replies[at]), score) for at, score in scored]
        messages = get_messages(self.db, [number for prompt, reply, _ in wanted for number in prompt + reply])
        turns = []
        for prompt_ids, reply_ids, score in wanted:
            prompt, reply = ([messages[n] for n in ids if n in messages] for ids in (prompt_ids, reply_ids))
            bubbles = tuple(message.text for message in reply)
            if prompt and reply and bubbles not in self.said and not any(MASK in text for text in bubbles):
                self.said.add(bubbles)
                turns.append(_turn(prompt, reply, score))
        return turns

    def _ids(self, start: np.intp) -> list[int]:
        span = slice(start, start + 2 * _MOST_BUBBLES)
        index = self.shelf.index
        flags = index["flags"][span]
        is_bubble = ((flags & Flag.STARTS_BURST.value > 0).cumsum() == 1) & (flags & Flag.SPEECH.value > 0)
        ids: list[int] = index["message_id"][span][is_bubble & self.seen[span]][:_MOST_BUBBLES].tolist()
        return ids


def _turn(prompt: list[Message], reply: list[Message], score: float) -> Turn:
    first = reply[0]
    return Turn(
        turn_id=first.message_id,
        chat_id=first.chat_id,
        create_time=first.create_time,
        person_id=first.person_id or 0,
        speaker=first.speaker,
        prompt_speaker=prompt[0].speaker,
        prompt=[message.text for message in prompt],
        bubbles=[message.text for message in reply],
        message_ids=[message.message_id for message in reply],
        score=score,
        is_typical=not score,
    )
