"""Merge overlapping exports with what is already known, so that nothing is doubled or lost."""

from dataclasses import dataclass

import polars as pl

from weloom_pipeline.transforms.columns import RECORDED
from weloom_pipeline.vocabulary import Kind

_READING = ["msg_type", "kind", "content", "words", "quoted", "edit_time", "raw_ref"]
_HAS_ID = pl.col("source_id").is_not_null()


@dataclass(frozen=True)
class Merged:
    messages: pl.DataFrame
    """`RECORDED` with `is_changed`. A new message has no id yet, and `export` says which export first held it."""
    variants: pl.DataFrame
    """Readings that lost to a richer one: `slot` (their row in `messages`), `content`, `raw_ref`."""
    duplicates: int
    conflicts: int
    """Rows that matched a message but read differently."""


def merge(known: pl.DataFrame, incoming: pl.DataFrame) -> Merged:
    """`incoming` is `RECORDED` plus `export`, and `is_edge` on rows in their export's first or last second."""
    pool = known.with_columns(export=pl.lit(None, pl.Int64), is_changed=False)
    variants = [pl.DataFrame(schema={"slot": pl.UInt32, "content": pl.String, "raw_ref": pl.Int64})]
    duplicates = conflicts = 0
    for offered in _rounds(incoming):
        if pool.height:
            pool, offered = pool.with_row_index("slot"), offered.with_row_index("offer")
            pairs = _match(pool.filter(pl.col("chat_id").is_in(offered["chat_id"].unique().implode())), offered)
            pool, lost = _take_richer(pool, offered, pairs)
            variants.append(lost)
            duplicates, conflicts = duplicates + pairs.height - lost.height, conflicts + lost.height
            offered = offered.join(pairs, on="offer", how="anti")
        pool = pl.concat([pool, offered.select(*RECORDED, "export", is_changed=True)])
    return Merged(pool, pl.concat(variants), duplicates, conflicts)


def _rounds(incoming: pl.DataFrame) -> list[pl.DataFrame]:
    """Frames that each hold at most one export of a chat, and no id twice."""
    if incoming.select(pl.struct("export", "source_id").filter(_HAS_ID).hash().is_duplicated().any()).item():
        repeat = pl.when(_HAS_ID).then(pl.int_range(pl.len()).over("export", "source_id")).otherwise(0)
    else:
        repeat = pl.lit(0, pl.Int64)
    offers = incoming.with_columns(offer=pl.col("export") * 2**20 + repeat)
    order = (
        offers.group_by("chat_id", "offer").agg().select("offer", turn=pl.col("offer").rank("dense").over("chat_id"))
    )
    if order["turn"].max() == 1:
        return [incoming]
    rounds = offers.join(order, on="offer", maintain_order="left").drop("offer").partition_by("turn", as_dict=True)
    return [rounds[turn].drop("turn") for turn in sorted(rounds)]


def _match(pool: pl.DataFrame, offered: pl.DataFrame) -> pl.DataFrame:
    """Pairs of `slot` and `offer` that are one message."""
    by_id = ["chat_id", "source_id"]
    found = [pool.select("slot", *by_id).join(offered.select("offer", *by_id), on=by_id).select("slot", "offer")]
    # Equal text first, so that a gap in one export cannot shift which repeat a row is. Then the type alone, since
    # one message reads differently between exports; but an export may begin or end partway through a second, and
    # there different typed text is a different message.
    inside = (pl.col("kind") != Kind.TEXT) | ~pl.col("is_edge")
    for likeness, eligible in ((pl.col("content").str.strip_chars(), pl.lit(True)), (pl.col("msg_type"), inside)):
        for known_side, offered_side in ((pl.lit(True), ~_HAS_ID), (~_HAS_ID, _HAS_ID)):
            pool, offered = pool.join(found[-1], on="slot", how="anti"), offered.join(found[-1], on="offer", how="anti")
            left = _with_repeat(pool.filter(known_side), "slot", likeness)
            right = _with_repeat(offered.filter(offered_side & eligible), "offer", likeness)
            found.append(left.join(right, on=left.columns[1:], nulls_equal=True).select("slot", "offer"))
    return pl.concat(found).unique("offer")


def _with_repeat(rows: pl.DataFrame, key: str, likeness: pl.Expr) -> pl.DataFrame:
    same = rows.sort("ordinal", key).select(key, "chat_id", "create_time", "account_id", likeness.alias("likeness"))
    return same.with_columns(repeat=pl.int_range(pl.len()).over(same.columns[1:]))


def _richness(suffix: str) -> list[pl.Expr]:
    """Ranks two readings the same way whichever came first."""
    content, words = pl.col(f"content{suffix}").fill_null(""), pl.col(f"words{suffix}")
    is_readable = pl.coalesce(words, content) != ""
    return [
        pl.col(f"edit_time{suffix}").fill_null(0),
        is_readable & (pl.col(f"kind{suffix}") != Kind.RECALLED),
        pl.col(f"quoted{suffix}").is_not_null(),
        pl.coalesce(words, content).str.strip_chars().str.len_chars(),
        content.str.len_chars(),
        content,
    ]


def _take_richer(pool: pl.DataFrame, offered: pl.DataFrame, pairs: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    both = pool.join(pairs.unique("slot").join(offered, on="offer"), on="slot", suffix="_new")
    is_richer = pl.lit(False)
    for old, new in reversed(list(zip(_richness(""), _richness("_new"), strict=True))):
        is_richer = (new > old) | ((new == old) & is_richer)
    both = both.with_columns(is_richer=is_richer)

    def reading(name: str, *, winner: bool) -> pl.Expr:
        return pl.when(pl.col("is_richer") == winner).then(f"{name}_new").otherwise(name).alias(name)

    differs = pl.col("content").fill_null("") != pl.col("content_new").fill_null("")
    lost = both.filter(differs).select(
        "slot", reading("content", winner=False).fill_null(""), reading("raw_ref", winner=False)
    )
    gains = [pl.col(name).is_null() & pl.col(f"{name}_new").is_not_null() for name in ("source_id", "reply_to")]
    updates = both.filter(pl.any_horizontal("is_richer", pl.col("ordinal_new") > pl.col("ordinal"), *gains)).select(
        "slot",
        *(reading(name, winner=True) for name in _READING),
        pl.max_horizontal("ordinal", "ordinal_new"),
        *(pl.coalesce(name, f"{name}_new") for name in ("source_id", "reply_to")),
        is_changed=True,
    )
    if updates.height:
        pool = pool.update(updates, on="slot", include_nulls=True, maintain_order="left")
    return pool.drop("slot"), lost
