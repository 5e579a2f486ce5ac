"""Turn a batch of cleaned, paired messages into the contents of one index segment."""

from collections.abc import Iterator
from itertools import pairwise

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from weloom_pipeline.text.terms import POSITION_BITS, split, word_sequences
from weloom_pipeline.transforms.columns import TEXT
from weloom_pipeline.vocabulary import EPISODE_GAP, LAST_KEPT_REASON, LONG_GAP, Flag, week_of

# Small blocks: a lookup reads little besides its own term.
_BLOCK_BYTES = 5000
# A scene is about this much text, with each message counted as neither tiny nor huge: 4 to 14 messages.
_SCENE_BYTES, _MESSAGE_BYTES = 600, (45, 150)
# Splitting this much at a time keeps the arrays in the processor's cache.
_SLICE_BYTES, _SLICE_POSTINGS = 1 << 19, 1 << 17

_TWO_WORDS = r"(?s)[^\p{Han}\p{P}\s].*[^0-9A-Za-z].*[^\p{Han}\p{P}\s]"
_PATTERNS = {
    Flag.QUESTION: r"[?？]|[吗嗎呢][\s。.~]*$",
    Flag.FIRST_PERSON: r"我|咱|(?-u:\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b)",
    Flag.STATES_FACT: (
        r"我(?:现在|目前|一直|最|很|特别|不)?(?:住在|搬到|搬去|喜欢|爱吃|讨厌|养了|毕业于|的生日|老家|入职|辞职|今年\d+岁"
        r"|对.{1,6}过敏|在.{2,10}(?:工作|上班|读书|上学))"
        r"|(?i-u:\bI(?: live in| moved to| work (?:at|as|for)| grew up| love| hate|(?:'m| am) allergic)|\bmy birthday)"
    ),
}


def describe_positions(messages: pl.DataFrame) -> pl.DataFrame:
    """The kept messages in order: their `text`, and a column for each array of a segment."""
    kept = messages.filter(pl.col("reason") <= LAST_KEPT_REASON).with_columns(TEXT).with_row_index("position")
    marks = {flag: pl.col("text").str.contains(pattern) for flag, pattern in _PATTERNS.items()}
    marks[Flag.SPEECH] = pl.col("burst_id").is_not_null()
    marks[Flag.STARTS_BURST] = pl.col("burst_id").eq_missing(pl.col("message_id"))
    time = pl.col("create_time")
    is_apart = (pl.col("chat_id").diff() != 0) | (time.diff() > EPISODE_GAP) | (week_of(time).diff() != 0)
    size = pl.col("text").str.len_bytes().clip(*_MESSAGE_BYTES)
    kept = kept.with_columns(starts_episode=is_apart.fill_null(True), read=size.cum_sum() - size)
    scene = (pl.col("read") - pl.when("starts_episode").then("read").forward_fill()) // _SCENE_BYTES
    marks[Flag.STARTS_EPISODE] = pl.col("starts_episode")
    marks[Flag.STARTS_SCENE] = pl.col("starts_episode") | scene.ne_missing(scene.shift())
    prompt = pl.col("answers_id").replace_strict(
        kept["message_id"], kept["position"], default=None, return_dtype=pl.UInt32
    )
    return kept.select(
        "text", "message_id", "create_time", "chat_id", "quality",
        pl.col("account_id").fill_null(0),
        length=pl.col("text").str.len_chars().clip(upper_bound=2**16 - 1),
        flags=pl.sum_horizontal(mark.cast(pl.UInt8) * flag.value for flag, mark in marks.items()),
        answers=(pl.col("position") - prompt).fill_null(0),
    )  # fmt: skip


def _slices(texts: pl.Series) -> Iterator[tuple[int, list[str]]]:
    totals = texts.str.len_bytes().cast(pl.Int64).cum_sum().to_numpy() // _SLICE_BYTES
    edges = [0, *(np.flatnonzero(np.diff(totals)) + 1).tolist(), len(texts)]
    for start, end in pairwise(edges):
        yield start, texts[start:end].to_list()


def phrase_lists(texts: pl.Series) -> Iterator[tuple[int, str]]:
    """What `index_phrases` takes. Only a message with two words or more can hold a phrase of them."""
    positions = texts.str.contains(_TWO_WORDS).arg_true()
    for start, some in _slices(texts.gather(positions)):
        sequences = dict(zip(positions[start : start + len(some)].to_list(), word_sequences(some), strict=True))
        yield 0, msgspec.json.encode(sequences).decode()


def posting_blocks(texts: pl.Series) -> tuple[list[tuple[int, bytes, bytes, bytes]], list[str]]:
    """Blocks of (first term, terms, where each term's gaps end, gaps between positions), and the distinct words."""
    found, words = [], set[str]()
    for start, some in _slices(texts):
        terms = split(some)
        found.append(terms.everything() + np.uint64(start))
        words.update(terms.words)
    packed = np.concatenate(found)
    del found
    if not len(packed):
        return [], []
    packed.sort()
    keys, counts, gaps = _encode(packed)
    ends = counts.cumsum()
    starts = ends - counts
    # A block ends where a multiple of its size is passed, and a very common term has a block to itself.
    offsets = 2 * starts + 12 * np.arange(len(keys))
    opens = (np.diff(offsets // _BLOCK_BYTES, prepend=-1) != 0) | (2 * counts > _BLOCK_BYTES)
    firsts = np.flatnonzero(opens)
    local_ends = (ends - starts[firsts].repeat(np.diff(firsts, append=len(keys)))).astype("<u4")
    edges = zip([*firsts.tolist(), len(keys)], [*starts[firsts].tolist(), len(gaps)], strict=True)
    blocks = [
        (int(keys[first]), keys[first:last].tobytes(), local_ends[first:last].tobytes(), gaps[start:end].tobytes())
        for (first, start), (last, end) in pairwise(edges)
    ]
    return blocks, sorted(words)


def _encode(packed: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.intp], NDArray[np.uint16]]:
    """Sorted occurrences as terms, the number of gaps that each has, and the gaps. Repeats are dropped."""
    keys, counts, gaps = [], [], []
    edges = packed.searchsorted(packed[_SLICE_POSTINGS::_SLICE_POSTINGS] >> POSITION_BITS << POSITION_BITS)
    for some in filter(len, np.split(packed, edges)):
        some = some[np.append(True, some[1:] != some[:-1])]
        terms, positions = some >> POSITION_BITS, some.astype(np.uint32) & (1 << POSITION_BITS) - 1
        firsts = np.flatnonzero(np.append(True, terms[1:] != terms[:-1]))
        steps = np.diff(positions, prepend=np.uint32(0))
        steps[firsts] = positions[firsts]
        wide = np.flatnonzero(steps >= LONG_GAP)
        fillers = wide.repeat(steps[wide] // LONG_GAP)
        steps[wide] %= LONG_GAP
        keys.append(terms[firsts].astype("<i8"))
        counts.append(np.diff(firsts + fillers.searchsorted(firsts), append=len(steps) + len(fillers)))
        gaps.append(np.insert(steps.astype("<u2"), fillers, LONG_GAP))
    return np.concatenate(keys), np.concatenate(counts), np.concatenate(gaps)
