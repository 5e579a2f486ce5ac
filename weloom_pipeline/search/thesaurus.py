"""Query expansion: everyday words, and others that a message about the same thing might use."""

from functools import cache
from pathlib import Path

from weloom_pipeline.text.terms import ideograph_term, word_terms


def term_of(word: str) -> int:
    return word_terms(word)[0] if word.isascii() else ideograph_term(word[-2:])


@cache
def _table(is_english: bool) -> dict[int, list[str]]:
    table: dict[int, list[str]] = {}
    for group in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if group.isascii() == is_english and not group.startswith("#"):
            alike, _, narrower = group.partition(":")
            for word in alike.split():
                table.setdefault(term_of(word), []).extend(f"{alike} {narrower}".split())
    return table


def related(word: str) -> list[str]:
    """For a folded English word, or a Chinese one."""
    return [other for other in _table(word.isascii()).get(term_of(word), []) if other != word]
