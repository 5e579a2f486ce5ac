"""Turn a batch of cleaned, paired messages into the contents of one index segment."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from weloom_pipeline.text.terms import POSITION_BITS, phrase_tokens, split
from weloom_pipeline.transforms.columns import TEXT
from weloom_pipeline.vocabulary import LAST_KEPT_REASON, Flag

# Blocks of about a page: a lookup reads little besides its own term.
_BLOCK_POSITIONS = 2048
# Splitting this much at a time keeps the arrays in the processor's cache.
_SLICE_BYTES = 1 << 19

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
    return ((start, phrase_tokens(some)) for start, some in _slices(texts))


def posting_blocks(texts: pl.Series) -> tuple[list[tuple[int, bytes, bytes, bytes]], list[str]]:
    """Blocks of (first term, terms, where each term's positions end, positions), and the distinct words."""
    found, words = [], set[str]()
    for start, some in _slices(texts):
        terms = split(some)
        found += [
            occurrences + np.uint64(start) for occurrences in (terms.pairs, terms.singles, terms.stems, terms.prefixes)
        ]
        words.update(terms.words)
    packed = np.concatenate(found)
    del found
    if not len(packed):
        return [], []
    packed.sort()
    positions = packed.astype("<u4")
    positions &= (1 << POSITION_BITS) - 1
    packed >>= POSITION_BITS
    ends = np.append(np.flatnonzero(packed[1:] != packed[:-1]) + 1, len(packed))
    starts = np.append(0, ends[:-1])
    keys = packed[starts].astype("<i8")
    # A block ends where a multiple of its size is passed, and a very common term has a block to itself.
    opens = (np.diff(starts // _BLOCK_POSITIONS, prepend=-1) != 0) | (ends - starts > _BLOCK_POSITIONS)
    edges = [*np.flatnonzero(opens).tolist(), len(keys)]
    blocks = [
        (
            int(keys[first]),
            keys[first:last].tobytes(),
            (ends[first:last] - starts[first]).astype("<u4").tobytes(),
            positions[starts[first] : ends[last - 1]].tobytes(),
        )
        for first, last in pairwise(edges)
    ]
    return blocks, sorted(words)
