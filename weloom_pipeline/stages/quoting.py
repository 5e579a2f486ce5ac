"""Find the replies that quote something forgotten, whether they are in the record or in a staged export."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from typing import NamedTuple

_AFTER_A_NAME = re.compile(r"：|: ")
_CUT_SHORT = re.compile(r"(?:\.\.\.|…)$")
# A quotation this long that begins a message is that message, cut short without a mark.
_TELLING_LENGTH = 20
# How deep quotations of quotations are followed.
_NESTING = 8


class Reply(NamedTuple):
    key: int
    reply_to: str | None
    quoted: str | None
    content: str | None
    words: str | None


def find_quoting(
    replies: Iterable[Reply],
    gone_ids: Container[str],
    gone_texts: Iterable[str],
    gone_names: Collection[str],
    still_said: Callable[[list[str]], Iterable[str]],
) -> set[int]:
    """`still_said` picks out the texts that a remaining message holds too: quoting those gives nothing away."""
    texts = sorted({text.strip() for text in gone_texts})
    credits = [credit for name in gone_names for credit in (f" {name}：", f" {name}: ", f">{name}<")]
    found, by_text = set(), []
    for reply in replies:
        quotation = "" if reply.words is None else (reply.content or "").replace(reply.words, "", 1)
        if (reply.reply_to and reply.reply_to in gone_ids) or any(credit in quotation for credit in credits):
            found.add(reply.key)
        elif reply.quoted:
            by_text += [(reply.key, text) for text in _repeated(reply.quoted, texts)]
    harmless = set(still_said(list({text for _, text in by_text}))) if by_text else set()
    return found | {key for key, text in by_text if text not in harmless}


def _repeated(quoted: str, texts: list[str]) -> Iterator[str]:
    """The sorted texts that a quotation repeats, whole or cut short, or inside a quotation of its own."""
    inner = [quoted[match.end() :].rstrip("]」") for match in _AFTER_A_NAME.finditer(quoted)]
    for piece in (quoted, *inner[:_NESTING]):
        start, is_cut = _CUT_SHORT.subn("", piece := piece.strip())
        for wanted, may_go_on in ((piece, False), (start, is_cut or len(start) >= _TELLING_LENGTH)):
            at = bisect_left(texts, wanted)
            if wanted and at < len(texts) and (texts[at].startswith(wanted) if may_go_on else texts[at] == wanted):
                yield texts[at]
