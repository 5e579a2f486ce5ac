"""Measure how someone writes, from a sample of their bursts."""

import polars as pl

from weloom_pipeline.vocabulary import Habits

_PUNCTUATION = r"[，。！？、…～~,.!?]+"
_EMOJI = r"\p{Extended_Pictographic}|\[/?\p{Han}{1,4}\]|\[[A-Z][A-Za-z]{1,11}\]"
_CLAUSE = r"\p{Han}+|[A-Za-z']+(?: [A-Za-z']+)?"
_NOT_EMOJI = "[已隐藏]"


def habits_by(bubbles: pl.DataFrame, key: str) -> dict[int, Habits]:
    """The habits within each value of `key`. `bubbles` has `text` and `burst_id`."""
    text = pl.col("text").str.replace_all(_NOT_EMOJI, "", literal=True)
    marked = bubbles.with_columns(
        length=pl.col("text").str.len_chars(),
        marks=text.str.extract_all(_PUNCTUATION).list.unique(),
        emoji=text.str.extract_all(_EMOJI),
    )
    sizes = pl.col("burst_id").unique_counts()
    marks, emoji = (_commonest(marked, key, column) for column in ("marks", "emoji"))
    measured = marked.group_by(key).agg(
        pl.len(),
        replies=sizes.len(),
        median=pl.col("length").median(),
        long=pl.col("length").quantile(0.9),
        sizes=sizes.clip(upper_bound=4),
        bare=(~pl.col("text").str.contains(f"(?:{_PUNCTUATION})$")).mean(),
        questions=pl.col("text").str.contains(r"[?？]|[吗嗎]$").mean(),
        with_emoji=(pl.col("emoji").list.len() > 0).mean(),
    )
    return {
        group: Habits(
            replies, round(median), round(long), round(count / replies, 2),
            [round(sizes.count(size) / replies, 3) for size in (1, 2, 3, 4)],
            round(bare, 3), round(questions, 3), round(with_emoji, 3),
            {mark: round(uses / count, 3) for mark, uses in marks.get(group, [])},
            dict(emoji.get(group, [])),
        )
        for group, count, replies, median, long, sizes, bare, questions, with_emoji in measured.iter_rows()
    }  # fmt: skip


def _commonest(marked: pl.DataFrame, key: str, column: str) -> dict[int, list[tuple[str, int]]]:
    counts = marked.select(key, column).explode(column).drop_nulls().group_by(key, column).len()
    top = counts.sort("len", column, descending=[True, False]).group_by(key).agg(pl.col(column, "len").head(8))
    return {group: list(zip(items, uses, strict=True)) for group, items, uses in top.iter_rows()}


def distinctive_phrases(own: pl.Series, others: pl.Series, limit: int = 15) -> list[str]:
    """The phrases that set `own` apart from `others`, by the z-score of their log odds.

    Candidates are short clauses and the edges of longer ones, which is where verbal habits sit and where a
    boundary between words is certain.
    """

    def counts(texts: pl.Series, name: str) -> pl.DataFrame:
        clauses = texts.str.replace_all(_EMOJI, " ").str.extract_all(_CLAUSE).alias("phrase").to_frame()
        clauses = clauses.with_row_index().explode("phrase").drop_nulls()
        phrase = pl.col("phrase")
        chinese = clauses.filter(phrase.str.contains(r"^\p{Han}"))
        edges = [chinese.with_columns(cut(size)) for size in (2, 3, 4) for cut in (phrase.str.head, phrase.str.tail)]
        short = clauses.filter((phrase.str.len_chars() <= 6) | phrase.str.contains("^[A-Za-z]"))
        return pl.concat([short, *edges]).unique().group_by("phrase").len(name)

    mine, theirs = pl.col("mine"), pl.col("theirs").fill_null(0) + 0.5
    odds = (mine / max(len(own), 1)).log() - (theirs / max(len(others), 1)).log()
    ranked = (
        counts(own, "mine").filter(mine >= 3).join(counts(others, "theirs"), on="phrase", how="left")
        .with_columns(score=odds / (1 / mine + 1 / theirs).sqrt(), size=pl.col("phrase").str.len_chars())
        .filter(pl.col("score") > 1.2).sort("score", "size", "phrase", descending=True)
    )  # fmt: skip
    chosen: list[str] = []
    for phrase in ranked["phrase"].head(limit * 10):
        if not any(phrase in other or other in phrase for other in chosen):
            chosen.append(phrase)
    return chosen[:limit]
