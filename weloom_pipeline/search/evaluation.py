"""Score search against questions whose evidence is known."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, median
from time import perf_counter
from typing import Literal

import msgspec
from msgspec import Struct

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.search.searcher import Searcher


class Labelled(Struct, frozen=True):
    question: str
    evidence: list[int | str]
    """Each is a message's `create_time`, or its id written "m12"."""
    category: str | int = ""
    match: Literal["all", "any"] = "all"

    def recall(self, hits: Sequence[tuple[int, int]]) -> float:
        """From each hit's id and time."""
        evidence = {str(item).strip("[]") for item in self.evidence}
        found = len(evidence & {name for number, time in hits for name in (f"m{number}", str(time))})
        return min(found, 1) if self.match == "any" else found / len(evidence)


class Scores(Struct, frozen=True):
    questions: int
    recall: dict[int, float]
    """In percent, by K."""
    by_category: dict[str, dict[int, float]]
    median_milliseconds: float
    missed: list[str]
    """The questions with no evidence among the most hits asked for."""


def read_questions(path: Path) -> list[Labelled]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise WeLoomError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    questions = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        example = 'Write each line like {"question": "...", "evidence": ["m12", 1700000000]}.'
        try:
            questions.append(labelled := msgspec.json.decode(line, type=Labelled))
        except msgspec.DecodeError as error:
            raise WeLoomError(f"{path}, line {number}: {error}. {example}") from None
        if not labelled.evidence or not all(
            str(item).strip("[]").removeprefix("m").isdecimal() for item in labelled.evidence
        ):
            raise WeLoomError(f"{path}, line {number}: the evidence must be message ids or Unix times. {example}")
    if not questions:
        raise WeLoomError(f"{path} holds no questions.")
    return questions


def score(
    searcher: Searcher, questions: Sequence[Labelled], cuts: Sequence[int], progress: Progress = silent
) -> Scores:
    shares: dict[str, list[list[float]]] = defaultdict(list)
    seconds, missed = [], []
    for done, labelled in enumerate(questions, 1):
        began = perf_counter()
        hits = [(hit.message_id, hit.create_time) for hit in searcher.messages(labelled.question, max(cuts))]
        seconds.append(perf_counter() - began)
        shares[str(labelled.category)].append([labelled.recall(hits[:cut]) for cut in cuts])
        if not labelled.recall(hits):
            missed.append(labelled.question)
        progress("Searching", done, len(questions))

    def averaged(table: list[list[float]]) -> dict[int, float]:
        return {cut: round(100 * mean(column), 1) for cut, column in zip(cuts, zip(*table, strict=True), strict=True)}

    return Scores(
        len(questions),
        averaged([row for table in shares.values() for row in table]),
        {category: averaged(table) for category, table in sorted(shares.items()) if category},
        round(1000 * median(seconds), 1),
        missed,
    )
