"""Merge overlapping exports with what is already known, so that nothing is doubled or lost."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import polars as pl

from weloom_pipeline.transforms.columns import RECORDED
from weloom_pipeline.vocabulary import Kind

_READING = ["msg_type", "kind", "content", "words", "quoted", "edit_time", "raw_ref"]
_HAS_ID = pl.col("source_id").is_not_null()
_ALWAYS = pl.lit(True)

# An export may begin or end partway through a second, so an ordinal also says how much of its second was seen: all,
# its head, some of its middle, or its tail (counted back from the end). In that order pieces fall into place.
_WHOLE, _HEAD, _MIDDLE, _TAIL = range(4)
_PIECE = 2**20


@dataclass(frozen=True)
class Merged:
    messages: pl.DataFrame
    """`RECORDED` with `is_changed`. A new message has no id yet, and `export` says which export first held it."""
    variants: pl.DataFrame
    """Readings that lost to a richer one: `slot` (their row in `messages`), `content`, `raw_ref`."""
    duplicates: int
    conflicts: int
    """Rows that matched a message but read differently."""


def merge(known: pl.DataFrame, incoming: pl.DataFrame, by_minute: Collection[int] = ()) -> Merged:
    """`incoming` is `RECORDED` plus `export` and that export's `first` and `last` times.

    `by_minute` lists the chats of which some exports may have dropped the seconds.
    """
    pool = known.with_columns(export=pl.lit(None, pl.Int64), is_changed=False)
    variants = [pl.DataFrame(schema={"slot": pl.UInt32, "content": pl.String, "raw_ref": pl.Int64})]
    duplicates = conflicts = 0
    for offered in _rounds(_mark_cut_seconds(incoming)):
        if pool.height:
            pool, offered = pool.with_row_index("slot"), offered.with_row_index("offer")
            same_chats = pool.filter(pl.col("chat_id").is_in(offered["chat_id"].unique().implode()))
            pairs = _match(same_chats, offered, by_minute)
            pool, lost = _take_richer(pool, offered, pairs)
            variants.append(lost)
            duplicates, conflicts = duplicates + pairs.height - lost.height, conflicts + lost.height
            offered = offered.join(pairs, on="offer", how="anti", maintain_order="left")
        pool = pl.concat([pool, offered.select(*RECORDED, "export", is_changed=True)])
    return Merged(pool, pl.concat(variants), duplicates, conflicts)


def _mark_cut_seconds(incoming: pl.DataFrame) -> pl.DataFrame:
    time, ordinal = pl.col("create_time"), pl.col("ordinal")
    is_first, is_last = time == pl.col("first"), time == pl.col("last")
    edges = (
        incoming.select("export", "create_time", "ordinal", "first", "last").with_row_index().filter(is_first | is_last)
    )
    marked = (
        pl.when(is_first & is_last).then(_MIDDLE * _PIECE + ordinal)
        .when(is_last).then(_HEAD * _PIECE + ordinal)
        .otherwise((_TAIL + 1) * _PIECE - 1 + ordinal - ordinal.max().over("export", "create_time"))
    )  # fmt: skip
    return incoming.with_columns(incoming["ordinal"].clone().scatter(edges["index"], edges.select(marked).to_series()))


def _rounds(incoming: pl.DataFrame) -> list[pl.DataFrame]:
    """Frames that each hold at most one export of a chat, and no id twice."""
    if incoming.select(pl.struct("export", "source_id").filter(_HAS_ID).hash().is_duplicated().any()).item():
        repeat = pl.when(_HAS_ID).then(pl.int_range(pl.len()).over("export", "source_id")).otherwise(0)
    else:
        repeat = pl.lit(0, pl.Int64)
    offers = incoming.with_columns(offer=pl.col("export") * 2**20 + repeat)
    spans = offers.group_by("chat_id", "offer").agg(pl.col("first", "last").first()).sort("chat_id", "first", "offer")
    if spans["chat_id"].is_unique().all():
        return [incoming]
    order = spans.select("offer", turn=pl.Series(_turns(spans)))
    rounds = offers.join(order, on="offer", maintain_order="left").drop("offer").partition_by("turn", as_dict=True)
    return [rounds[turn].drop("turn") for turn in sorted(rounds)]


def _turns(spans: pl.DataFrame) -> Iterator[int]:
    """Exports of one chat that lie apart in time share a round, so a chat exported day by day costs one or two."""
    ends: dict[int, list[int]] = {}
    for chat_id, _, first, last in spans.iter_rows():
        busy_until = ends.setdefault(chat_id, [])
        turn = next((turn for turn, end in enumerate(busy_until) if end // 60 < first // 60), len(busy_until))
        busy_until[turn : turn + 1] = [last]
        yield turn


def _match(pool: pl.DataFrame, offered: pl.DataFrame, by_minute: Collection[int]) -> pl.DataFrame:
    """Pairs of `slot` and `offer` that are one message."""
    by_id = ["chat_id", "source_id"]
    same_ids = pool.select("slot", *by_id).join(offered.select("offer", *by_id), on=by_id)
    found = [same_ids.select("slot", "offer").unique("offer")]
    for likeness, is_possible, chats in _likenesses(by_minute):
        # Two rows that both have an id were settled above.
        for known_side, offered_side in ((_ALWAYS, ~_HAS_ID), (~_HAS_ID, _HAS_ID)):
            if found[-1].height:
                pool = pool.join(found[-1], on="slot", how="anti")
                offered = offered.join(found[-1], on="offer", how="anti")
                found.append(found[0].clear())
            left, right = pool.filter(known_side & chats), offered.filter(offered_side & chats)
            if left.height and right.height:
                keys = [f"key_{number}" for number in range(len(likeness) + 1)]
                pairs = _with_repeat(left, "slot", likeness).join(
                    _with_repeat(right, "offer", likeness), on=[*keys, "repeat"], nulls_equal=True, suffix="_new"
                )
                found.append(pairs.filter(is_possible).select("slot", "offer"))
    return pl.concat(found)


def _likenesses(by_minute: Collection[int]) -> Iterator[tuple[list[pl.Expr], pl.Expr, pl.Expr]]:
    """From strict to loose: what two rows must share, what else must hold of the pair, and in which rows."""
    time, sender, text = pl.col("create_time"), pl.col("account_id"), pl.col("content").str.strip_chars()
    kind, new_kind = pl.col("kind"), pl.col("kind_new")
    # Equal text first, so that a gap in one export cannot shift which repeat a row is.
    yield [time, sender, text], _ALWAYS, _ALWAYS
    words = pl.coalesce("words", "content").str.strip_chars()
    yield [time, sender, words], _ALWAYS, words != ""
    if by_minute:
        is_rounded = (time % 60 == 0) | (pl.col("create_time_new") % 60 == 0)
        chats = pl.col("chat_id").is_in(list(by_minute))
        yield [time // 60, sender, words], is_rounded, chats
    # Then the type, since one message reads differently between exports. But two exports may each hold another piece
    # of one second, and there different typed text is a different message.
    piece, new_piece = pl.col("ordinal") // _PIECE, pl.col("ordinal_new") // _PIECE
    must_overlap = (piece == _WHOLE) | (new_piece == _WHOLE) | ((piece == new_piece) & (piece != _MIDDLE))
    is_worded, is_new_worded = pl.col("is_worded"), pl.col("is_worded_new")
    is_one = must_overlap | ~(is_worded & is_new_worded)
    yield [time, sender, pl.col("msg_type"), kind == Kind.TEXT], is_one, _ALWAYS
    yield [time, sender, pl.when(kind == Kind.REPLY).then(Kind.TEXT).otherwise(kind)], is_one, _ALWAYS
    yield [time, sender, pl.col("msg_type")], must_overlap | ~(is_worded | is_new_worded), _ALWAYS
    # Formats differ on whether a pat or a call is a notice, which has no sender.
    yield [time, text], (kind == Kind.NOTICE) != (new_kind == Kind.NOTICE), text != ""


def _with_repeat(rows: pl.DataFrame, key: str, likeness: list[pl.Expr]) -> pl.DataFrame:
    keys = {f"key_{number}": part for number, part in enumerate([pl.col("chat_id"), *likeness])}
    is_worded = (pl.col("kind") <= Kind.REPLY) & (pl.col("content").fill_null("") != "")
    same = rows.sort("create_time", "ordinal", key).select(
        key, "create_time", "ordinal", "kind", is_worded=is_worded, **keys
    )
    return same.with_columns(repeat=pl.int_range(pl.len()).over(list(keys)))


def _richness(suffix: str) -> list[pl.Expr]:
    """Ranks two readings the same way whichever came first."""
    content, words = pl.col(f"content{suffix}").fill_null(""), pl.col(f"words{suffix}")
    kind = pl.col(f"kind{suffix}")
    return [
        pl.col(f"edit_time{suffix}").fill_null(0),
        (pl.coalesce(words, content) != "") & (kind != Kind.RECALLED),
        pl.col(f"quoted{suffix}").is_not_null(),
        pl.coalesce(words, content).str.strip_chars().str.len_chars(),
        content.str.len_chars(),
        content,
        # Of equal words, the kind that says more.
        pl.when(kind >= Kind.RECALLED).then(-kind).otherwise(kind),
    ]


def _best_ordinal() -> pl.Expr:
    """From the export that saw most of the second. A filtered one counts too few, from whichever end it counts."""
    old, new = pl.col("ordinal"), pl.col("ordinal_new")

    def trust(ordinal: pl.Expr) -> pl.Expr:
        piece = ordinal // _PIECE
        return pl.when(piece == _MIDDLE).then(-_TAIL - 1).otherwise(-piece)

    further_in = pl.when(old // _PIECE == _TAIL).then(new < old).otherwise(new > old)
    return pl.when((trust(new) > trust(old)) | ((trust(new) == trust(old)) & further_in)).then(new).otherwise(old)


def _take_richer(pool: pl.DataFrame, offered: pl.DataFrame, pairs: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    is_alone = pl.struct("chat_id", "create_time").is_unique().alias("is_alone")
    paired = pairs.unique("slot").join(offered.with_columns(is_alone), on="offer")
    both = pool.with_columns(is_alone).join(paired, on="slot", suffix="_new")
    is_richer = pl.lit(False)
    for old, new in reversed(list(zip(_richness(""), _richness("_new"), strict=True))):
        is_richer = (new > old) | ((new == old) & is_richer)
    # Times differ only where one copy has lost its seconds; the other copy's time and place then stand.
    time, new_time = pl.col("create_time"), pl.col("create_time_new")
    place = (
        pl.when(time == new_time).then(_best_ordinal()).when(new_time > time).then("ordinal_new").otherwise("ordinal")
    )
    both = both.with_columns(is_richer=is_richer, place=place)

    def reading(name: str, *, winner: bool) -> pl.Expr:
        return pl.when(pl.col("is_richer") == winner).then(f"{name}_new").otherwise(name).alias(name)

    differs = pl.col("content").fill_null("") != pl.col("content_new").fill_null("")
    lost = both.filter(differs).select(
        "slot", reading("content", winner=False).fill_null(""), reading("raw_ref", winner=False)
    )
    gains = [pl.col(name).is_null() & pl.col(f"{name}_new").is_not_null() for name in ("source_id", "reply_to")]
    # A message alone in its second has no order to mend, and changing it would have its week derived again.
    moves = (pl.col("place") != pl.col("ordinal")) & ~pl.all_horizontal("is_alone", "is_alone_new"), new_time > time
    updates = both.filter(pl.any_horizontal("is_richer", *moves, *gains)).select(
        "slot",
        *(reading(name, winner=True) for name in _READING),
        *(pl.coalesce(name, f"{name}_new") for name in ("source_id", "reply_to")),
        pl.max_horizontal(time, new_time),
        ordinal="place",
        is_changed=True,
    )
    if updates.height:
        pool = pool.update(updates, on="slot", include_nulls=True, maintain_order="left")
    return pool.drop("slot"), lost
