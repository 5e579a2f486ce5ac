"""The columns of the frames that pass between the steps of a build."""

from typing import Any

import polars as pl

_READING: dict[str, Any] = {
    "source_id": pl.String,
    "msg_type": pl.String,
    "kind": pl.Int8,
    "content": pl.String,
    "words": pl.String,
    "quoted": pl.String,
    "reply_to": pl.String,
    "edit_time": pl.Int64,
}
PARSED = pl.Schema(
    {
        "create_time": pl.Int64,
        "sender": pl.String,
        "sender_name": pl.String,
        "is_self": pl.Boolean,
        **_READING,
    }
)
RECORDED = pl.Schema(
    {
        "message_id": pl.Int64,
        "chat_id": pl.Int64,
        "create_time": pl.Int64,
        "ordinal": pl.Int64,
        "account_id": pl.Int64,
        **_READING,
        "raw_ref": pl.Int64,
    }
)
CLEANED = pl.Schema({"reason": pl.Int8, "quality": pl.Int8, "clean_text": pl.String, "clean_quoted": pl.String})
TURNS = pl.Schema({"burst_id": pl.Int64, "answers_id": pl.Int64})

IN_ORDER = ["chat_id", "create_time", "ordinal", "message_id"]
TEXT = pl.coalesce("clean_text", "words", "content").alias("text")
"""A kept message's cleaned text."""
