"""Score the rules on a labelled set: `python -m weloom_pipeline_tests.memory.scoring [--misses] [SET ...]`."""

import sys
from pathlib import Path
from zoneinfo import ZoneInfo

from weloom_pipeline.memory.model import Source
from weloom_pipeline.memory.rules import extract
from weloom_pipeline.memory.screening import objection, objection_to_words
from weloom_pipeline.text.secrets import mask

SETS = Path(__file__).parent / "sentences"
ZONE = ZoneInfo("Asia/Shanghai")
MONDAY_MORNING = 1_772_413_200  # 2026-03-02 09:00


def candidates(text, **source):
    text = mask(text)
    found = (
        []
        if objection_to_words(text) == "garbled"
        else extract(Source(text=text, said_at=MONDAY_MORNING, **source), ZONE)
    )
    return [candidate for candidate in found if not objection(candidate, text)]


def score(name):
    """A sentence counts as found when it gives any memory; `kind` is the share of those with the labelled kind."""
    lines = (SETS / f"{name}.tsv").read_text(encoding="utf-8").splitlines()
    labelled = [line.split("\t") for line in lines if not line.startswith("#")]
    results = [(label, text, [found.kind for found in candidates(text)]) for label, text in labelled]
    hits = [(label, kinds) for label, _, kinds in results if kinds and label != "none"]
    return {
        "sentences": len(results),
        "empty": sum(label == "none" for label, _, _ in results),
        "precision": len(hits) / sum(bool(kinds) for _, _, kinds in results),
        "recall": len(hits) / sum(label != "none" for label, _, _ in results),
        "kind": sum(label in kinds for label, kinds in hits) / len(hits),
    }, [result for result in results if result[0] not in (result[2] or ["none"])]


if __name__ == "__main__":
    for name in [word for word in sys.argv[1:] if word != "--misses"] or [path.stem for path in SETS.glob("*.tsv")]:
        figures, misses = score(name)
        print(name, {label: round(figure, 3) for label, figure in figures.items()})
        if "--misses" in sys.argv:
            print(*misses, sep="\n")
