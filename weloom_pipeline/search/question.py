"""Read a question: whom and when it is about, what it asks for, and the terms to look for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum
from functools import cache
from itertools import groupby, pairwise

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.search.lexicon import FRAMING_WORDS, INTENTS, STOP_CHARACTERS, STOP_WORDS
from weloom_pipeline.search.names import Directory, Mention
from weloom_pipeline.search.thesaurus import related, term_of
from weloom_pipeline.text.dates import When, find_times
from weloom_pipeline.text.terms import IDEOGRAPH, LETTER, SYMBOL, fold, ideograph_term, tokens, word_terms

LONGEST_QUESTION = 20_000
_FRAMING_SHARE = 0.3
_MOST_RELATED, _MOST_TIMES = 100, 6
_DAY = 86400
_ASKER = re.compile(r"我(?![妈爸哥姐弟妹们])|\b(?:i|my|me)\b")
_RANGE = re.compile(r" *(?:到|至|-|~|—|to|until|through|and) *")
_BEFORE = re.compile(r"(?:before|until) (?:the )?$"), re.compile(r"[之以]?前")
_AFTER = re.compile(r"(?:after|since) (?:the )?$"), re.compile(r"[之以过]?后|以来")


class Role(Enum):
    KEY = "terms"
    """Stems, pairs of ideographs, and ideographs that stand alone."""
    LOOSE = "loose terms"
    """Single ideographs and the first letters of words."""
    RELATED = "expansions"
    NAME = "name terms"
    DATE = "date terms"


@dataclass(frozen=True)
class Term:
    key: int
    label: str
    role: Role
    share: float = 1.0
    source: int = 0
    """For an expansion, the term that it stands in for; for part of a name, the number of its mention."""


@dataclass(frozen=True)
class Question:
    text: str
    folded: str
    terms: list[Term] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    periods: list[tuple[int, int]] = field(default_factory=list)
    """From and until, in Unix seconds."""
    intents: frozenset[str] = frozenset()
    is_about_asker: bool = False


def read_question(
    text: str, directory: Directory, chats: frozenset[int] | None, now: datetime, years: range
) -> Question:
    """`years` are those the archive spans: a month or festival with no year could be in any of them."""
    if len(text) > LONGEST_QUESTION:
        raise WeLoomError(f"A question can have {LONGEST_QUESTION:,} characters at most. Shorten it.")
    text = " ".join(text.split())
    folded = fold(text)
    times = find_times(text, now)[-_MOST_TIMES:]
    mentions = directory.mentions(text, folded, chats)
    # A contact called June is not meant by "in June 2023", nor a date by a contact called 七月.
    mentions = [m for m in mentions if not any(_inside(m.span, when.span) and m.span != when.span for when in times)]
    times = [when for when in times if not any(_inside(when.span, m.span) and m.span != when.span for m in mentions)]

    rest, others = folded, []
    for number, mention in enumerate(mentions):
        name = folded[slice(*mention.span)]
        # A group called 羽毛球 or a contact called Pizza Hut must not take an ordinary word out of the question.
        is_written_as_name = len(mention.people) == 1 and not text[mention.span[0]].islower()
        if any(who in directory.private_chats for who in mention.people) and (mention.is_exact or is_written_as_name):
            rest = _blanked(rest, mention.span)
        saved_as = [known for person in mention.people[:1] for known in directory.names[person][:2]]
        for form in [name] if mention.is_exact else [name, *saved_as]:
            others += [replace(term, role=Role.NAME, source=number) for term in plain_terms(form)]
    for when in times:
        rest = _blanked(rest, when.span)
        others += [replace(term, role=Role.DATE) for term in plain_terms(folded[slice(*when.span)])]
        # People also talk about a festival long before and after it.
        others += [replace(term, share=0.6) for term in plain_terms(when.festival)]
    terms = list(_content_terms(rest))
    if not any(term.role is Role.KEY for term in terms) and not (mentions or times):
        terms = plain_terms(folded)
    terms += list(_expansions(terms))[:_MOST_RELATED]
    distinct = {(term.key, term.role): term for term in sorted(terms + others, key=lambda term: term.share)}
    return Question(
        text,
        folded,
        list(distinct.values()),
        mentions,
        list(_periods(text, folded, times, now, years)),
        frozenset(name for name, pattern in INTENTS.items() if pattern.search(folded)),
        bool(_ASKER.search(rest)),
    )


def plain_terms(folded: str) -> list[Term]:
    """The key terms of a text, stop words included."""
    return [term for unit, kind in _units(folded) for term in _terms_of(unit, kind) if term.role is Role.KEY]


def _units(folded: str) -> Iterator[tuple[str, int]]:
    """Words, symbols and runs of ideographs."""
    start = end = kind = 0
    for next_start, next_end, next_kind in [*tokens(folded), (0, 0, 0)]:
        if kind == next_kind == IDEOGRAPH and end == next_start:
            end = next_end
            continue
        if kind >= LETTER:
            yield folded[start:end], kind
        start, end, kind = next_start, next_end, next_kind


def _terms_of(unit: str, kind: int, share: float = 1.0) -> Iterator[Term]:
    if kind == LETTER:
        stem, prefix = word_terms(unit)
        yield Term(stem, unit, Role.KEY, share)
        yield Term(prefix, f"{unit[:4]}*", Role.LOOSE, share)
        return
    for piece in [unit] if len(unit) == 1 else map("".join, pairwise(unit)):
        yield Term(ideograph_term(piece), piece, Role.KEY, share)
    for character in unit if kind != SYMBOL else "":
        yield Term(ideograph_term(character), character, Role.LOOSE, share)


@cache
def _chinese_filler() -> re.Pattern[str]:
    words = sorted((word for word in STOP_WORDS | FRAMING_WORDS if not word.isascii()), key=lambda w: (-len(w), w))
    return re.compile(f"({'|'.join(words)})")


@cache
def _framing_stems() -> frozenset[int]:
    return frozenset(word_terms(word)[0] for word in FRAMING_WORDS if word.isascii())


def _content_terms(folded: str) -> Iterator[Term]:
    for unit, kind in _units(folded):
        if kind != IDEOGRAPH:
            if unit not in STOP_WORDS:
                is_framing = kind == LETTER and word_terms(unit)[0] in _framing_stems()
                yield from _terms_of(unit, kind, _FRAMING_SHARE if is_framing else 1.0)
            continue
        for part in _chinese_filler().split(unit):
            if part in FRAMING_WORDS:
                yield from (term for term in _terms_of(part, kind, _FRAMING_SHARE) if term.role is Role.KEY)
            elif part not in STOP_WORDS:
                for is_stop, run in groupby(part, STOP_CHARACTERS.__contains__):
                    yield from () if is_stop else _terms_of("".join(run), kind)
                # A stop character may be half of a word, as in 酒吧 and 了解.
                for pair in map("".join, pairwise(part)):
                    if (pair[0] in STOP_CHARACTERS) != (pair[1] in STOP_CHARACTERS):
                        yield Term(ideograph_term(pair), pair, Role.LOOSE, 0.5)


def _expansions(terms: list[Term]) -> Iterator[Term]:
    asked = {term.key for term in terms if term.role is Role.KEY}
    for term in terms:
        for word in related(term.label) if term.role is Role.KEY and term.share == 1 else ():
            if (key := term_of(word)) not in asked:
                yield Term(key, word, Role.RELATED, source=term.key)


def _periods(text: str, folded: str, times: list[When], now: datetime, years: range) -> Iterator[tuple[int, int]]:
    """Each time as Unix seconds. 三月到五月 is one period, and "before May 3" takes in the days that lead up to it."""
    readings = [times]
    if any(when.is_yearless for when in times):
        dated = [when.start.year for when in times if not when.is_yearless]
        readings = [[_in_year(text, when, now.replace(year, 12, 31)) for when in times] for year in dated[:1] or years]
    seen = set()
    for reading in readings:
        for earlier, when in pairwise([None, *reading]):
            assert when
            start, end = int(when.start.timestamp()), int(when.end.timestamp())
            if when.grain == "minute":
                start, end = start - 3600, end + 3600
            if earlier and earlier.start < when.start and _is_range(folded, earlier, when):
                start = int(earlier.start.timestamp())
            elif _is_beside(folded, when, _BEFORE):
                start -= 10 * _DAY
            elif _is_beside(folded, when, _AFTER):
                is_open = folded.endswith("since ", 0, when.span[0]) or folded.startswith("以来", when.span[1])
                end = max(end, int(now.timestamp())) if is_open else end + 10 * _DAY
            if (start, end) not in seen:
                seen.add((start, end))
                yield start, end


def _in_year(text: str, when: When, year_end: datetime) -> When:
    found = find_times(f"in {text[slice(*when.span)]}", year_end) if when.is_yearless else []
    return replace(found[0], span=when.span) if found else when


def _is_range(folded: str, earlier: When, later: When) -> bool:
    link = folded[earlier.span[1] : later.span[0]]
    return bool(_RANGE.fullmatch(link)) and ("and" not in link or folded.endswith("between ", 0, earlier.span[0]))


def _is_beside(folded: str, when: When, words: tuple[re.Pattern[str], re.Pattern[str]]) -> bool:
    start, end = when.span
    return bool(words[0].search(folded, max(start - 12, 0), start) or words[1].match(folded, end))


def _inside(inner: tuple[int, int], outer: tuple[int, int]) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _blanked(text: str, span: tuple[int, int]) -> str:
    return text[: span[0]] + " " * (span[1] - span[0]) + text[span[1] :]
