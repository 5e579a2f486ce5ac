"""Join each speaker's bursts, and pair each burst with the one it answers."""

import polars as pl

from weloom_pipeline.transforms.columns import TEXT, TURNS
from weloom_pipeline.vocabulary import EPISODE_GAP, LAST_KEPT_REASON, LAST_SPEECH_KIND, Kind, week_of

BURST_GAP = 5 * 60
BURST_SPAN = 3600
"""The `bursts` view looks no further than this for a burst's bubbles."""
PRIVATE_REPLY_GAP = 2 * 3600
GROUP_REPLY_GAP = 10 * 60

IS_SPEECH = (
    (pl.col("reason") <= LAST_KEPT_REASON) & (pl.col("kind") <= LAST_SPEECH_KIND) & pl.col("account_id").is_not_null()
)
_MENTION = r"(?:^|[^A-Za-z0-9])@([^\s@，,：:。！!？?]{1,32})"


def pair_turns(messages: pl.DataFrame, groups: pl.Series, names: pl.DataFrame) -> pl.DataFrame:
    """`TURNS` columns for cleaned messages in chat and time order.

    `groups` holds the ids of group chats; `names` has `chat_id`, `account_id` and `name` for their members.
    """
    time, chat, speaker = pl.col("create_time"), pl.col("chat_id"), pl.col("account_id")
    starts_episode = (chat.diff() != 0) | (time.diff() > EPISODE_GAP) | (week_of(time).diff() != 0)
    may_mention = pl.col("is_group") & pl.col("text").str.contains("@", literal=True)
    speech = (
        messages.with_row_index("row")
        .filter(IS_SPEECH)
        .select(
            "row", "message_id", "chat_id", "create_time", "account_id", "source_id", "reply_to", "clean_quoted", TEXT,
            is_group=chat.is_in(groups.implode()),
            is_quote=pl.col("kind") == Kind.REPLY,
            episode=starts_episode.fill_null(True).cum_sum(),
        )
        .with_columns(mention=pl.when(may_mention).then("text").str.extract(_MENTION))
    )  # fmt: skip
    is_addressed = pl.col("is_quote") | pl.col("mention").is_not_null()
    starts_run = (pl.col("episode").diff() != 0) | (speaker.diff() != 0) | (time.diff() > BURST_GAP) | is_addressed
    hours_into_run = (time - pl.when("starts_run").then(time).forward_fill()) // BURST_SPAN
    speech = (
        speech.with_columns(starts_run=starts_run.fill_null(True))
        .with_columns(starts=pl.col("starts_run") | (hours_into_run.diff() != 0), silence=time.diff())
        .with_columns(burst_id=pl.when("starts").then("message_id").forward_fill())
    )
    bursts = _addressed(speech.filter("starts"), speech, names)

    reply_gap = pl.when("is_group").then(GROUP_REPLY_GAP).otherwise(PRIVATE_REPLY_GAP)
    follows = (pl.col("episode").diff() == 0) & (speaker.diff() != 0) & (pl.col("silence") <= reply_gap)
    # In a group, words meant for one member are not what the next speaker answers.
    is_open = ~pl.col("is_group") | (pl.col("target_account").shift().fill_null(speaker) == speaker)
    # A quotation of something out of reach answers that, not the message above; one with no trace is an ordinary reply.
    aims_elsewhere = pl.any_horizontal(pl.col("reply_to", "clean_quoted", "target_account").is_not_null())
    answers = (
        pl.when(aims_elsewhere).then(pl.when(pl.col("target_account") != speaker).then("target_burst"))
        .when(follows & is_open).then(pl.col("burst_id").shift())
    )  # fmt: skip
    bursts = bursts.select("row", answers_id=answers)
    columns = {name: pl.repeat(None, messages.height, dtype=kind, eager=True) for name, kind in TURNS.items()}
    return pl.DataFrame(
        {
            name: columns[name].scatter(frame["row"], frame[name])
            for name, frame in zip(TURNS, (speech, bursts), strict=True)
        }
    )


def _addressed(bursts: pl.DataFrame, speech: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """Add the earlier burst of the episode, and its speaker, that a quotation or mention points at."""
    earlier = speech.select("row", "episode", "source_id", "text", "account_id", target_burst="burst_id")
    first_words = names.select("chat_id", target="account_id", mention=pl.col("name").str.extract(r"^(\S+)")).unique()
    mentions = bursts.select("row", "episode", "chat_id", "mention").drop_nulls()
    mentions = mentions.join(first_words.filter(pl.len().over("chat_id", "mention") == 1), on=["chat_id", "mention"])
    found = [pl.DataFrame(schema={"row": pl.UInt32, "target_burst": pl.Int64, "target_account": pl.Int64})]
    for asking, key, among in (
        (bursts, "reply_to", "source_id"),
        (bursts, "clean_quoted", "text"),
        (mentions, "target", "account_id"),
    ):
        if (pointing := asking.select("row", "episode", key=key).drop_nulls().sort("row")).height:
            candidates = earlier.select("row", "episode", "target_burst", key=among, target_account="account_id")
            matched = pointing.join_asof(
                candidates.filter(pl.col("key").is_in(pointing["key"].implode())),
                on="row", by=["episode", "key"], allow_exact_matches=False, check_sortedness=False,
            )  # fmt: skip
            found.append(matched.select(found[0].columns).drop_nulls())
    found.append(mentions.select("row", target_burst=pl.lit(None, pl.Int64), target_account="target"))
    targets = pl.concat(found).unique("row", keep="first", maintain_order=True)
    return bursts.join(targets, on="row", how="left", maintain_order="left")
