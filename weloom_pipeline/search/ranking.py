"""Fuse the signals into one score, and say how much of it each route gave."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from weloom_pipeline.search.gathering import Candidates, Floats
from weloom_pipeline.search.question import Question
from weloom_pipeline.search.signals import Signals
from weloom_pipeline.search.verbatim import Match

WEIGHTS_PATH = Path(__file__).with_name("weights.json")
# Whole tiers, above anything that the fitted weights can add.
_EXACT, _PHRASE, _WHOLE_WORDS = 300.0, 200.0, 100.0
_ORDER_BONUS = 6.0
VECTOR_WEIGHT = 1.0


@dataclass(frozen=True)
class Weights:
    """A weighted sum, plus a few rectified sums through which signals strengthen or cancel each other."""

    names: list[str]
    direct: Floats
    hidden: Floats
    bias: Floats
    out: Floats

    def scores(self, table: Floats) -> Floats:
        scores: Floats = table @ self.direct + np.maximum(table @ self.hidden + self.bias, 0) @ self.out
        return scores

    def parts(self, table: Floats) -> Floats:
        """Each row's score above that of an empty row, divided exactly among its signals."""
        pushed = table @ self.hidden
        gained = np.maximum(pushed + self.bias, 0) - np.maximum(self.bias, 0)
        slopes = np.divide(gained, pushed, out=np.zeros_like(pushed), where=pushed != 0)
        parts: Floats = table * (self.direct + (slopes * self.out) @ self.hidden.T)
        return parts


@cache
def fitted_weights() -> Weights:
    """Written by benchmarks/fit_ranker.py."""
    stored = msgspec.json.decode(WEIGHTS_PATH.read_bytes())
    table = np.array(list(stored["signals"].values()), np.float32)
    bias, out = (np.array(stored[name], np.float32) for name in ("bias", "out"))
    return Weights(list(stored["signals"]), table[:, 0], table[:, 1:], bias, out)


def tabulate(signals: Signals, names: Sequence[str]) -> Floats:
    return np.array([signals[name] for name in names], np.float32).T


def rank(
    question: Question, rows: Candidates, signals: Signals, grades: Sequence[Match], limit: int
) -> list[tuple[int, dict[str, float]]]:
    """The best rows, each with what every route added to its score."""
    weights = fitted_weights()
    table = tabulate(signals, weights.names)
    grade = np.array(grades)
    extra: dict[str, NDArray[Any]] = {
        "phrase": _EXACT * (grade == Match.EXACT) + _PHRASE * (grade == Match.PHRASE),
        "vectors": VECTOR_WEIGHT * rows["similarity"],
    }
    if (is_fragment := grade == Match.FRAGMENT).any():
        # Asked for "cat", "cats" comes before "education", and both before messages that are merely nearby.
        has_stem = (signals["terms.own"] > 0.999) & question.folded.isalnum() & question.folded.isascii()
        extra["substring"] = _WHOLE_WORDS * ((is_fragment | has_stem) & (grade < Match.PHRASE))
    scores = weights.scores(table) + sum(extra.values())
    is_hit = rows["is_allowed"] & ((grade > 0) | _is_evidence(question, rows, signals))
    if question.intents & {"first", "last"}:
        extra["order"] = _order_bonus(question, rows, signals, np.where(is_hit, scores, -np.inf))
        scores += extra["order"]
    hits = np.flatnonzero(is_hit)
    best = hits[np.lexsort((-rows["create_time"][hits], -scores[hits].round(3)))[:limit]]
    routes = [name.partition(".")[0] for name in weights.names]
    listed = list(dict.fromkeys(routes))
    added = weights.parts(table[best]) @ (np.array(routes)[:, None] == np.array(listed))
    added = np.column_stack([added, *(values[best] for values in extra.values())]).astype(np.float64).round(3)
    ranked = [
        (row, {route: part for route, part in zip([*listed, *extra], parts, strict=True) if part})
        for row, parts in zip(best.tolist(), added.tolist(), strict=True)
    ]
    return sorted(ranked, key=lambda hit: -round(sum(hit[1].values()), 3))


def _is_evidence(question: Question, rows: Candidates, signals: Signals) -> NDArray[np.bool_]:
    """A stray shared character is no reason to show a message."""
    reasons = (
        "episode.covered",
        "context.asked",
        "expansion.own",
        "time.days_after",
        "people.chat",
        "people.written_nearby",
    )
    has_reason: NDArray[np.bool_] = np.any([signals[name] > 0 for name in reasons], axis=0) | (rows["similarity"] > 0)
    if question.mentions:
        has_reason |= signals["people.speaker"] > 0.5
    return has_reason | (signals["terms.loose_asked_for"] >= 0.5)


def _order_bonus(question: Question, rows: Candidates, signals: Signals, scores: NDArray[Any]) -> Floats:
    """Of the messages that match about as well as the best, favour the earliest or the latest."""
    is_strong = (signals["terms.best"] >= 0.75) & (scores > scores.max() - _ORDER_BONUS / 2)
    strong = np.flatnonzero(is_strong)
    times = rows["create_time"][strong]
    bonus = np.zeros(len(rows), np.float32)
    in_order = strong[np.argsort(times if "first" in question.intents else -times, kind="stable")]
    bonus[in_order] = _ORDER_BONUS / np.arange(1, len(strong) + 1)
    return bonus
