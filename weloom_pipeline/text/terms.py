"""Split text into search terms. Indexing and queries both come through `split`, so they cannot disagree."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
import opencc
import Stemmer
from numpy.typing import NDArray

TERM_BITS = 40
POSITION_BITS = 64 - TERM_BITS
_CHARACTER_BITS = 18
_HASHED = 1 << (TERM_BITS - 1)
_SEPARATOR = "\0"

# What a character is. A word is a run of LETTERs, and each SYMBOL and IDEOGRAPH is a token alone.
# A MARK is punctuation: no token, but indexed so that `%` can be found. Commas and full stops are mere GAPs.
UNSEEN, GAP, MARK, LETTER, SYMBOL, IDEOGRAPH = range(6)
_folded = np.zeros(0x110000, np.uint32)
_classes = np.zeros(0x110000, np.uint8)
_TOKEN = re.compile(b"%c+|[%c%c%c]" % (LETTER, MARK, SYMBOL, IDEOGRAPH))

# What a stemmer cannot see: each group's first word is the plain form of the others.
_IRREGULAR = """
    go went gone, buy bought, take took taken, make made, get got gotten, give gave given, see saw seen, meet met,
    run ran, win won, lose lost, find found, begin began begun, bring brought, build built, catch caught, come came,
    choose chose chosen, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen,
    feel felt, fly flew flown, forget forgot forgotten, grow grew grown, hear heard, hold held, keep kept,
    know knew known, lead led, pay paid, ride rode ridden, sell sold, send sent, sing sang sung, sleep slept,
    speak spoke spoken, spend spent, steal stole stolen, swim swam swum, teach taught, tell told, think thought,
    throw threw thrown, wear wore worn, write wrote written, break broke broken, become became, fight fought,
    lend lent, wake woke, say said, child children, man men, woman women, foot feet, tooth teeth, wife wives,
    favorite favourite fave fav favorites favourites, color colour colours, mom mum mommy, birthday bday
"""
_PLAIN_FORMS = {word: group[0] for group in map(str.split, _IRREGULAR.split(",")) for word in group[1:]}


@cache
def _simplifier() -> Callable[[str], str]:
    convert: Callable[[str], str] = opencc.OpenCC("t2s").convert
    return convert


def _learn(point: int) -> None:
    """Fold one character for width, case, accents and traditional forms. One stays one, so offsets survive."""
    character = chr(point)
    plain = unicodedata.normalize("NFKC", character).lower()
    character = plain[0] if len(plain) == 1 or point < 0x250 else character
    if ord(character) < 0x250:
        character = unicodedata.normalize("NFD", character)[0]
    category, point_folded = unicodedata.category(character), ord(character)
    if category == "Lo" and (0x2E80 <= point_folded < 1 << _CHARACTER_BITS or 0xE00 <= point_folded < 0xF00):
        kind, character = IDEOGRAPH, _simplifier()(character)[0]
    elif category[0] in "LN":
        kind = LETTER
    elif category[0] in "PS" and character not in ",.。、" and point_folded < 1 << _CHARACTER_BITS:
        kind = SYMBOL if category == "So" else MARK
    else:
        kind = GAP
    _folded[point], _classes[point] = ord(character), kind


def _characters(text: str) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    points = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    classes = _classes.take(points)
    if not classes.all():
        for point in np.flatnonzero(np.bincount(points[classes == UNSEEN])):
            _learn(int(point))
        classes = _classes.take(points)
    return _folded.take(points), classes


def _text(points: NDArray[np.uint32]) -> str:
    return str(points.data, "utf-32-le")


def fold(text: str) -> str:
    """The text as search compares it, character for character."""
    return _text(_characters(text)[0])


def _hashed(label: str) -> int:
    return _HASHED | int.from_bytes(hashlib.blake2b(label.encode(), digest_size=5).digest())


@lru_cache(maxsize=1 << 18)
def word_terms(word: str) -> tuple[int, int]:
    """A folded word's two terms: its stem, and its first four letters."""
    word = _PLAIN_FORMS.get(word, word)
    return _hashed(Stemmer.Stemmer("english", 0).stemWord(word)), _hashed(f"{word[:4]}*")


def ideograph_term(characters: str) -> int:
    """The term of one folded ideograph or symbol, or of a pair of ideographs."""
    return ord(characters[0]) << _CHARACTER_BITS | ord(characters[1]) if len(characters) == 2 else ord(characters)


def tokens(folded: str) -> list[tuple[int, int, int]]:
    """Where each word, ideograph, symbol and mark of a folded text starts and ends, and which of those it is."""
    kinds = _characters(folded)[1].tobytes()
    return [(*found.span(), kinds[found.start()]) for found in _TOKEN.finditer(kinds)]


@dataclass(frozen=True)
class Split:
    """Every occurrence of every term in some texts, as `term << POSITION_BITS | text's index`."""

    pairs: NDArray[Any]
    """Neighbouring ideographs."""
    singles: NDArray[Any]
    """Each ideograph and emoji."""
    stems: NDArray[Any]
    prefixes: NDArray[Any]
    words: list[str]
    """The distinct folded words."""
    marks: NDArray[Any]

    def everything(self) -> NDArray[Any]:
        return np.concatenate([self.pairs, self.singles, self.stems, self.prefixes, self.marks])


def split(texts: Sequence[str]) -> Split:
    points, classes = _joined(texts)
    owner = np.cumsum(points == 0, dtype=np.uint32)
    is_ideograph, is_letter = classes == IDEOGRAPH, classes == LETTER
    singles, marks = (
        points.take(alone).astype(np.uint64) << POSITION_BITS | owner.take(alone)
        for alone in (np.flatnonzero(classes >= SYMBOL), np.flatnonzero(classes == MARK))
    )
    first = np.flatnonzero(is_ideograph[:-1] & is_ideograph[1:])
    pairs = points.take(first).astype(np.uint64) << _CHARACTER_BITS | points.take(first + 1)
    pairs <<= POSITION_BITS
    pairs |= owner.take(first)

    past_end = np.flatnonzero(is_letter[:-1] & ~is_letter[1:]) + 1
    is_letter[past_end] = True
    points[past_end] = ord(" ")
    words = _text(points[is_letter]).split(" ")[:-1]
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    table = np.array([word_terms(word) for word in numbers], np.uint64).reshape(-1, 2) << POSITION_BITS
    terms = table[np.fromiter(map(numbers.__getitem__, words), np.intp, len(words))]
    word_owner = owner.take(past_end - 1)
    return Split(pairs, singles, terms[:, 0] | word_owner, terms[:, 1] | word_owner, list(numbers), marks)


def word_sequences(texts: Sequence[str]) -> list[str]:
    """For FTS5: each text's folded words, with a space after each and nothing else."""
    points, classes = _joined(texts)
    is_letter, is_end = classes == LETTER, points == 0
    spaced = np.where(is_letter | is_end, points, np.uint32(ord(" ")))
    is_end[1:] |= is_letter[:-1]
    return _text(spaced[is_letter | is_end]).split(_SEPARATOR)[:-1]


def _joined(texts: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    joined = _SEPARATOR.join([*texts, ""])
    if joined.count(_SEPARATOR) != len(texts):
        joined = _SEPARATOR.join([*(text.replace(_SEPARATOR, " ") for text in texts), ""])
    return _characters(joined)
