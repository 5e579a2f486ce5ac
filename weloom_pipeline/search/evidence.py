"""Find the messages that answer a question: gather scenes, read them, rank what they hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec.structs import astuple

from weloom_pipeline.search.gathering import Candidates, Floats, SceneScores, best_scenes, read_scenes, score_scenes
from weloom_pipeline.search.lookup import Found, Subjects
from weloom_pipeline.search.question import Question, Role
from weloom_pipeline.search.ranking import rank
from weloom_pipeline.search.results import Hit
from weloom_pipeline.search.shelves import Limits, Shelf
from weloom_pipeline.search.signals import describe
from weloom_pipeline.search.verbatim import Needle
from weloom_pipeline.store.messages import get_messages
from weloom_pipeline.store.record import Connection
from weloom_pipeline.text.terms import LETTER, fold, tokens, word_terms

_SCENES = 56
"""Read for any limit up to this, so that asking for fewer hits gives the start of the same list."""
_VERBATIM = 20


@dataclass(frozen=True)
class Inquiry:
    """A question, with what the index knows of it."""

    question: Question
    found: list[Found]
    subjects: Subjects
    limits: Limits
    similarity: Floats | None = None
    """For each scene of the first shelf, where vectors are in use: how far it stands out from the rest."""
    warning: str = ""


def gather(db: Connection, shelves: Sequence[Shelf], inquiry: Inquiry, limit: int) -> Candidates:
    question, limits, needle = inquiry.question, inquiry.limits, Needle(inquiry.question.folded)
    chosen = []
    for number, shelf in enumerate(shelves):
        if not len(shelf.index):
            continue
        wanted = max(limit, _VERBATIM)
        positions, exact = needle.find(db, shelf, limits, wanted)
        scenes = shelf.scene_of[positions].astype(np.intp)
        if exact >= wanted:
            scores = SceneScores(*np.zeros((2, len(shelf.episode_of)), np.float32))
        else:
            scores = score_scenes(shelf, number, question, inquiry.found, inquiry.subjects, limits)
            if number == 0 and inquiry.similarity is not None:
                scores = replace(scores, similarity=inquiry.similarity)
                scenes = np.append(scenes, best_scenes(shelf, inquiry.similarity, _SCENES // 4))
            if scores.in_named_chats is not None:
                # In a large archive, chance matches elsewhere would crowd these out.
                scenes = np.append(scenes, best_scenes(shelf, scores.in_named_chats, _SCENES // 3))
            scenes = np.append(scenes, best_scenes(shelf, scores.promise, max(limit, _SCENES)))
        chosen.append((shelf, scenes, scores))
    return read_scenes(db, chosen, limits) if chosen else Candidates([], {})


def find_hits(db: Connection, inquiry: Inquiry, rows: Candidates, limit: int) -> list[Hit]:
    if not len(rows):
        return []
    question = inquiry.question
    signals = describe(question, inquiry.found, inquiry.subjects, rows)
    ranked = rank(question, rows, signals, Needle(question.folded).grades(rows.texts), limit)
    ids = rows["message_id"].tolist()
    messages = get_messages(db, [ids[row] for row, _ in ranked])
    return [
        Hit(
            *astuple(messages[ids[row]]),
            round(sum(routes.values()), 3),
            routes,
            highlights(question, rows.texts[row]),
            [],
            [],
        )  # type: ignore[call-arg]
        for row, routes in ranked
    ]


def highlights(question: Question, text: str) -> list[tuple[int, int]]:
    """Where the query itself occurs, or failing that its terms."""
    folded = fold(text)
    terms = [term for term in question.terms if term.role in (Role.KEY, Role.NAME, Role.RELATED)]
    spans = _places(question.folded, folded)
    if not spans:
        stems = {term.key for term in terms}
        spans = [span for term in terms if not term.label.isascii() for span in _places(term.label, folded)]
        words = (span[:2] for span in tokens(folded) if span[2] == LETTER)
        spans += [(start, end) for start, end in words if word_terms(folded[start:end])[0] in stems]
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _places(wanted: str, text: str) -> list[tuple[int, int]]:
    return [found.span() for found in re.finditer(re.escape(wanted), text)] if wanted and wanted in text else []
