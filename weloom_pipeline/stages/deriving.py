"""The middle steps: clean, pair and index each staged batch."""

from collections import Counter

import polars as pl

from weloom_pipeline.stages.identity import Identities
from weloom_pipeline.stages.work import Figures, Work
from weloom_pipeline.store.record import rows
from weloom_pipeline.store.segments import ARRAYS, WORDS
from weloom_pipeline.transforms.cleaning import clean, count_secrets
from weloom_pipeline.transforms.terms import describe_positions, phrase_lists, posting_blocks
from weloom_pipeline.transforms.turns import pair_turns
from weloom_pipeline.vocabulary import LAST_KEPT_REASON, Reason

_TEXTS = ("words", "content")


def clean_messages(work: Work) -> Figures:
    def step(batch: int) -> pl.Series:
        cleaned = clean(work.read(batch, "chat_id", "create_time", "kind", "quoted", *_TEXTS))
        work.staging.write(f"cleaned_{batch}", cleaned)
        return cleaned["reason"]

    reasons: Counter[int] = Counter()
    for batch in work.each_batch("Cleaning", step):
        reasons.update(dict(batch.value_counts().iter_rows()))
    named = [
        (Reason(reason).name.lower(), count, reason <= LAST_KEPT_REASON) for reason, count in sorted(reasons.items())
    ]
    return {
        "rows in": reasons.total(),
        "kept": {name: count for name, count, is_kept in named if is_kept},
        "dropped": {name: count for name, count, is_kept in named if not is_kept},
    }


def build_turns(work: Work) -> Figures:
    groups, names = _group_members(work)

    def step(batch: int) -> tuple[int, int, int]:
        columns = "message_id", "chat_id", "create_time", "account_id", "source_id", "reply_to", "kind", "reason"
        turns = pair_turns(work.read(batch, *columns, "clean_text", "clean_quoted", *_TEXTS), groups, names)
        work.staging.write(f"turns_{batch}", turns)
        return turns["burst_id"].count(), turns["burst_id"].drop_nulls().n_unique(), turns["answers_id"].count()

    bubbles, bursts, paired = map(sum, zip((0, 0, 0), *work.each_batch("Pairing turns", step), strict=True))
    return {"bubbles in": bubbles, "bursts": bursts, "turns": paired, "dropped": {"answers nothing": bursts - paired}}


def _group_members(work: Work) -> tuple[pl.Series, pl.DataFrame]:
    """The group chats, and every name of their members, as they will be once this build is published."""
    staged = work.staging.get("identities", Identities) or Identities()
    groups = {chat_id for (chat_id,) in rows(work.db, "select chat_id from sessions where session_type = 'group'")}
    groups |= {chat_id for chat_id, session in staged.sessions.items() if session.session_type == "group"}
    members = {*rows(work.db, "select chat_id, account_id from members"), *staged.members}
    names = {*rows(work.db, "select account_id, name from account_names where not is_alias"), *staged.names}
    member_frame = pl.DataFrame(
        [member for member in members if member[0] in groups],
        {"chat_id": pl.Int64, "account_id": pl.Int64},
        orient="row",
    )
    name_frame = pl.DataFrame(list(names), {"account_id": pl.Int64, "name": pl.String}, orient="row")
    return pl.Series(list(groups), dtype=pl.Int64), member_frame.join(name_frame, on="account_id")


def index_terms(work: Work) -> Figures:
    def step(batch: int) -> tuple[int, int, int, int]:
        columns = "message_id", "chat_id", "create_time", "account_id", "reason", "quality", "burst_id", "answers_id"
        positions = describe_positions(work.read(batch, *columns, "clean_text", *_TEXTS))
        segment, terms = None, 0
        if positions.height:
            blocks, words = posting_blocks(positions["text"])
            arrays = {name: positions[name].to_numpy().astype(kind).tobytes() for name, kind in ARRAYS.items()}
            arrays[WORDS] = "\n".join(words).encode()
            segment = arrays, blocks, list(phrase_lists(positions["text"]))
            terms = sum(len(block[1]) // 8 for block in blocks)
        work.staging.stash(f"segment-{batch}", segment)
        return positions.height, int((positions["answers"] > 0).sum()), terms, count_secrets(positions["text"])

    messages, turns, terms, secrets = map(sum, zip((0, 0, 0, 0), *work.each_batch("Indexing", step), strict=True))
    work.staging.put("secrets", secrets)
    return {
        "messages indexed": messages,
        "turns indexed": turns,
        "posting lists": terms,
        "segments": work.state.batches,
    }
