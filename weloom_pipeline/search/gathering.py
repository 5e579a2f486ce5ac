"""The first pass: from postings alone, pick the few dozen scenes whose messages are worth reading."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weloom_pipeline.search.lookup import Found, Subjects, affordable, anyone, shares_of, summed
from weloom_pipeline.search.question import Question, Role
from weloom_pipeline.search.shelves import Limits, Shelf, read_texts
from weloom_pipeline.store.record import Connection

Floats = NDArray[np.float32]

_ROLE_SHARES = {Role.KEY: 1.0, Role.LOOSE: 0.3, Role.RELATED: 0.4, Role.NAME: 0.4, Role.DATE: 0.1}
_DAY = 86400
_COLUMNS = "message_id", "create_time", "chat_id", "account_id", "flags", "quality"


@dataclass(frozen=True)
class Candidates:
    """Whole scenes, in an order that does not depend on how the archive was imported. One row a message."""

    texts: list[str]
    columns: dict[str, NDArray[Any]]
    """Those of the index, and `position`, `episode`, `is_allowed`, `promise`, `episode_match` and `similarity`."""

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True)
class SceneScores:
    promise: Floats
    episode_match: Floats
    similarity: Floats | None = None
    in_named_chats: Floats | None = None
    """The promise of the scenes in the chats that the question names."""


def score_scenes(
    shelf: Shelf, number: int, question: Question, found: list[Found], subjects: Subjects, limits: Limits
) -> SceneScores:
    """Each scene's promise, by the terms in its best message, in itself, just before it and in its episode."""
    context = anyone(limits)
    weighted = [(item.weight * _ROLE_SHARES[item.term.role], item.postings[number]) for item in found]
    if context != Limits():
        seen = shelf.allowed(context)
        weighted = [(weight, positions[seen[positions]]) for weight, positions in weighted]
    terms = affordable(weighted)
    best, own, near, episodes = np.zeros((4, len(shelf.episode_of)), np.float32)
    for weight, positions in terms:
        # An index that repeats is added to once, so these count presence.
        scenes = shelf.scene_of[positions].astype(np.intp)
        own[scenes] += weight
        near[np.concatenate([scenes, shelf.next_scene[scenes]])] += weight
        episodes[shelf.episode_of[scenes]] += weight
    positions, totals = summed(terms)
    if limits.accounts is not None:
        totals *= shelf.allowed(limits)[positions]
    np.maximum.at(best, shelf.scene_of[positions], totals)
    whole = sum(item.weight * _ROLE_SHARES[item.term.role] for item in found if item.term.role is not Role.RELATED) or 1
    episode_match = episodes.take(shelf.episode_of) / np.float32(whole)
    promise = (best + 0.5 * own + near) / np.float32(whole) + 0.5 * episode_match
    if question.intents & {"first", "last"} and (strong := np.flatnonzero(best > 0.8 * best.max())).size:
        in_order = strong[np.argsort(shelf.scene_time[strong], kind="stable")]
        promise[in_order[:10] if "first" in question.intents else in_order[-10:]] += promise.max()
    scale = promise.max() or 1
    if question.periods:
        promise += 0.5 * scale * nearness(shelf.scene_time, question.periods, 3 * _DAY, 7 * _DAY)
    named = shares_of(shelf.scene_chat, subjects.chats) if subjects.chats else None
    if named is not None:
        promise += 0.25 * scale * named
    if subjects.speakers and not terms:
        promise += 0.1 * shelf.open_scenes(Limits(accounts=frozenset(subjects.speakers)))
    promise *= shelf.open_scenes(limits)
    return SceneScores(promise, episode_match, None, None if named is None else promise * (named > 0))


def nearness(times: NDArray[Any], periods: Sequence[tuple[int, int]], lead: float, lag: float) -> Floats:
    """1 within a period, falling to 0 over `lead` seconds before it and `lag` seconds after."""
    edges: list[list[float]] = []
    for start, end in sorted(periods):
        if edges and start - lead <= edges[-1][3]:
            edges[-1][2:] = max(edges[-1][2], end), max(edges[-1][3], end + lag)
        else:
            edges.append([start - lead, start, end, end + lag])
    return np.asarray(np.interp(times, np.ravel(edges), [0, 1, 1, 0] * len(edges)), np.float32)


def best_scenes(shelf: Shelf, promise: Floats, count: int) -> NDArray[np.intp]:
    """Among equals, the latest."""
    scenes = np.flatnonzero(promise > 0)
    if len(scenes) > count:
        scores = promise[scenes]
        scenes = scenes[scores >= np.sort(scores)[-count]]
    return scenes[np.lexsort((-shelf.scene_time[scenes], -promise[scenes]))[:count]]


def read_scenes(
    db: Connection, chosen: Sequence[tuple[Shelf, NDArray[np.intp], SceneScores]], limits: Limits
) -> Candidates:
    parts, episodes_before = [], 0
    for shelf, scenes, scores in chosen:
        scenes = np.array(sorted(set(scenes.tolist())), np.intp)
        # Chat ids and positions depend on the order of imports; times do not.
        scenes = scenes[np.argsort(shelf.scene_time[scenes], kind="stable")]
        places: dict[int, int] = {}
        scenes = scenes[
            np.argsort(
                [places.setdefault(chat, len(places)) for chat in shelf.scene_chat[scenes].tolist()], kind="stable"
            )
        ]
        positions = shelf.positions_of(scenes)
        positions = positions[shelf.allowed(anyone(limits))[positions]]
        scene = shelf.scene_of[positions]
        parts.append(
            {name: shelf.index[name][positions] for name in _COLUMNS}
            | {
                "position": positions,
                "episode": shelf.episode_of[scene] + episodes_before,
                "is_allowed": shelf.allowed(limits)[positions],
                "promise": scores.promise[scene],
                "episode_match": scores.episode_match[scene],
                "similarity": np.zeros(len(scene), np.float32)
                if scores.similarity is None
                else scores.similarity[scene],
            }
        )
        episodes_before += len(shelf.episode_of)
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    texts = read_texts(db, columns["message_id"])
    columns["is_allowed"] &= np.fromiter(map(bool, texts), np.bool_, len(texts))
    return Candidates(texts, columns)
