"""A claim, and how claims are written in a report and read back from one."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo

from msgspec import Struct

from weloom_pipeline.store.messages import Message
from weloom_pipeline.text.tokens import estimate_tokens

_LONGEST_QUOTE = 50
"""In tokens: about 80 Chinese characters, or 30 English words."""
_SENTENCE_END = re.compile(r"[。！？\n]+|[.!?]+\s")
CITATION = re.compile(r"\[m(\d{1,18})\]")
_MARKDOWN = re.compile(r"[\\<\[\]`]")


class Claim(Struct, frozen=True):
    section: str
    text: str
    message_ids: tuple[int, ...]
    times: tuple[int, int] | None = None
    """Of the first and last message cited. Dates come from the record, so a model cannot make one up."""


def day(time: int, zone: tzinfo) -> str:
    return datetime.fromtimestamp(time, zone).date().isoformat()


def is_quotable(text: str) -> bool:
    return estimate_tokens(text) <= _LONGEST_QUOTE


def excerpt(text: str, at: int = 0) -> str:
    """A short text whole; of a long one, the sentences that fit, from the one that holds `at`."""
    if is_quotable(text):
        return text
    start = max((found.end() for found in _SENTENCE_END.finditer(text, 0, at)), default=0)
    part = text[start : start + 200]
    if is_quotable(part):
        return part.strip()
    part = part[: int(len(part) * _LONGEST_QUOTE / estimate_tokens(part))]
    if ends := [found.end() for found in _SENTENCE_END.finditer(part) if found.end() > at - start]:
        return part[: ends[-1]].strip()
    return re.sub(r"\s[A-Za-z]*$", "", part).strip() + "…"


def ids_of(messages: Iterable[Message]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(message.message_id for message in messages))


def dated(claim: Claim, zone: tzinfo) -> str:
    if claim.times is None:
        return claim.text
    first, last = (day(time, zone) for time in claim.times)
    return f"({first if first == last else f'{first} ~ {last}'}) {claim.text}"


def plain(text: str) -> str:
    """Text on one line that Markdown shows as it is: no link, image, tag or forged citation."""
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def in_time_order(claims: Iterable[Claim]) -> list[Claim]:
    return sorted(claims, key=lambda claim: claim.times or ())


def by_section(claims: Iterable[Claim]) -> dict[str, list[Claim]]:
    sections: dict[str, list[Claim]] = {}
    for claim in claims:
        sections.setdefault(claim.section, []).append(claim)
    # Claims under no heading come first, or they would seem to belong to the one before them.
    return dict(sorted(sections.items(), key=lambda section: section[0] != ""))


def claim_line(claim: Claim, zone: tzinfo) -> str:
    return f"- {plain(dated(claim, zone))} " + "".join(f"[m{message_id}]" for message_id in claim.message_ids)


def render(title: str, remarks: Sequence[str], claims: Iterable[Claim], zone: tzinfo) -> str:
    """A report: its title, how it was made, and a list of claims a section."""
    blocks = [f"# {plain(title)}", "\n>\n".join(f"> {plain(remark)}" for remark in remarks)]
    for section, listed in by_section(claims).items():
        blocks += [f"## {plain(section)}" if section else "", "\n".join(claim_line(claim, zone) for claim in listed)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def read_claims(markdown: str) -> list[Claim]:
    """The cited lines of a report. A claim's date stays in its text."""
    claims, section = [], ""
    for line in markdown.splitlines():
        if line.startswith("## "):
            section = _unescaped(line[3:])
        elif (message_ids := cited_ids(line)) and not line.startswith(">"):
            claims.append(Claim(section, _unescaped(CITATION.sub("", line.removeprefix("- "))), tuple(message_ids)))
    return claims


def cited_ids(markdown: str) -> list[int]:
    return list(dict.fromkeys(map(int, CITATION.findall(markdown))))


def _unescaped(text: str) -> str:
    return re.sub(rf"\\({_MARKDOWN.pattern})", r"\1", text).strip()
