"""Normalise, mask, classify and score every message, with a reason for keeping or dropping it."""

from collections.abc import Callable, Sequence

import polars as pl

from weloom_pipeline.text.secrets import (
    ASKS_FOR_SECRET,
    AWAITS_PASSWORD,
    BARE_SECRET,
    LONE_WORD,
    MASK,
    SUSPECT,
    USUAL_REPLY,
    mask_suspect,
)
from weloom_pipeline.transforms.columns import CLEANED
from weloom_pipeline.vocabulary import LAST_KEPT_REASON, LAST_SPEECH_KIND, Kind, Reason, week_of

_INVISIBLE = r"[\x00-\x08\x0b-\x1f\x7f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]"
_ODD_SPACE = r"[\u00a0\u2000-\u200a\u202f]"
_ODD_BREAK = r"\r\n?|[\u0085\u2028\u2029]"
_MARKUP = r"(?s)^(?:[\w@.-]+:\s*)?(?:<|&lt;)(?:\?xml|msg|appmsg|sysmsg|msgsource)[\s>&].*(?:>|&gt;)$"
_PLACEHOLDER = (
    r"^\[(?:图片|视频|语音|语音消息|表情包|动画表情|名片|通话|文件|链接|位置|红包|转账|小程序|消息|其他消息|位置消息"
    r"|JSON消息|卡片消息|引用消息|聊天记录|转发的聊天记录|(?:合并转发|解析失败|语音消息 -|表情包：)[^\]]*)\]$"
)
# A card, link or the like that holds only the name of its type. Typed, the same would be an emoji.
_BARE_LABEL = r"^\[[^\]:：]{1,30}[:：]?\s*\]$"
_FILLER = r"(?i)^(?:[哈呵嘿嘻嗯哦噢啊额呃好的行对是啦呀吧滴哒收到在吗\W\d]|ok|okay|lol|ha|\[[^\]]{1,6}\])*$"
# How long, and for how many messages, a request for a password is still being answered.
ANSWER_SECONDS, _ANSWER_PLACES = 1800, (1, 2, 3)


def clean(messages: pl.DataFrame) -> pl.DataFrame:
    """`CLEANED` columns for messages given in chat and time order."""
    original = messages.select(pl.coalesce("words", "content")).to_series()
    text = _normalise(original.fill_null(""))
    is_suspect = text.str.contains(SUSPECT)
    asks = _narrow(is_suspect, text, ASKS_FOR_SECRET)
    masked = _where(text, is_suspect, _mask)
    masked = _where(masked, _near(messages, asks, (-1, *_ANSWER_PLACES)), _mask_codes)
    masked = _where(masked, _near(messages, _narrow(asks, text, AWAITS_PASSWORD), _ANSWER_PLACES), _mask_words)
    quoted = _where(
        messages["quoted"], messages["quoted"].is_not_null(), lambda quotes: _mask_quotes(_normalise(quotes))
    )

    kind, words = pl.col("kind"), pl.col("text")
    had_content = pl.col("content").str.strip_chars().fill_null("") != ""
    reason = (
        pl.when(kind == Kind.NOTICE).then(Reason.NOTICE)
        .when(kind == Kind.RECALLED).then(Reason.RECALLED)
        .when((words == "") & pl.col("content").str.starts_with("<")).then(Reason.MARKUP)
        .when((words == "") & had_content).then(Reason.PLACEHOLDER)
        .when(words == "").then(Reason.EMPTY)
        .when(words.str.contains(_PLACEHOLDER)).then(Reason.PLACEHOLDER)
        .when(pl.when(kind > LAST_SPEECH_KIND).then(words).str.contains(_BARE_LABEL)).then(Reason.PLACEHOLDER)
        .when(words.str.contains(_MARKUP)).then(Reason.MARKUP)
        .when(words != pl.col("unmasked")).then(Reason.SECRET_MASKED)
        .when(kind > LAST_SPEECH_KIND).then(Reason.SHARED_CONTENT)
        .otherwise(Reason.SPEECH)
    )  # fmt: skip
    is_kept = pl.col("reason") <= LAST_KEPT_REASON
    quality = (
        pl.when(~is_kept).then(0)
        .when(pl.col("reason") != Reason.SPEECH).then(20)
        .when(words.str.contains(_FILLER)).then(30)
        .otherwise(40 + 3 * words.str.len_chars().clip(upper_bound=20))
    )  # fmt: skip
    return (
        messages.select("kind", "content", original=original, unmasked=text, text=masked, clean_quoted=quoted)
        .with_columns(reason=reason)
        .with_columns(quality=quality, clean_text=pl.when(is_kept & (words != pl.col("original"))).then(words))
        .select(pl.col(name).cast(kind) for name, kind in CLEANED.items())
    )


def count_secrets(texts: pl.Series) -> int:
    """How many of these texts the secret filter would still change."""
    return sum(mask_suspect(text) != text for text in texts.filter(texts.str.contains(SUSPECT)))


def _where(texts: pl.Series, chosen: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply a slow change to the few texts that need it."""
    places = chosen.arg_true()
    return texts.clone().scatter(places, change(texts.gather(places))) if len(places) else texts


def _normalise(texts: pl.Series) -> pl.Series:
    """Punctuation and width stay as typed: they are part of how a person writes. Search folds them later."""

    def tidy(odd: pl.Series) -> pl.Series:
        return odd.str.replace_all(_ODD_BREAK, "\n").str.replace_all(_INVISIBLE, "").str.replace_all(_ODD_SPACE, " ")

    return _where(texts, texts.str.contains(f"{_INVISIBLE}|{_ODD_SPACE}|{_ODD_BREAK}"), tidy).str.strip_chars()


def _mask(texts: pl.Series) -> pl.Series:
    return pl.Series([mask_suspect(text) for text in texts], dtype=pl.String)


def _mask_codes(texts: pl.Series) -> pl.Series:
    return texts.str.replace(BARE_SECRET, MASK)


def _mask_words(texts: pl.Series) -> pl.Series:
    return texts.set(texts.str.contains(LONE_WORD) & ~texts.str.contains(USUAL_REPLY), MASK)


def _mask_quotes(quotes: pl.Series) -> pl.Series:
    # A quotation has lost the question before it, so what may be the answer is masked on sight.
    return _mask_words(_mask_codes(_where(quotes, quotes.str.contains(SUSPECT), _mask)))


def _narrow(chosen: pl.Series, texts: pl.Series, pattern: str) -> pl.Series:
    """Which of the chosen texts match."""
    return chosen.clone().scatter(chosen.arg_true(), texts.filter(chosen).str.contains(pattern))


def _near(messages: pl.DataFrame, cues: pl.Series, distances: Sequence[int]) -> pl.Series:
    """Which messages come this many places after a cue, in its chat and soon enough to answer it."""
    if not cues.any():
        return cues
    time, place = pl.col("create_time"), pl.col("chat_id") * 2**20 + week_of(pl.col("create_time"))
    nearby = [
        pl.col("cues").shift(back) & (place == place.shift(back)) & ((time - time.shift(back)).abs() <= ANSWER_SECONDS)
        for back in distances
    ]
    frame = messages.select("chat_id", "create_time", cues=cues)
    return frame.select(pl.any_horizontal(nearby).fill_null(False)).to_series()
