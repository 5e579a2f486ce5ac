"""What one call reads, as compact lines: a stretch of chat, or claims from earlier calls."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import zip_longest

from weloom_pipeline.reports.claims import Claim, by_section, dated, day
from weloom_pipeline.store.messages import Message
from weloom_pipeline.text.tokens import estimate_tokens

LINE_TOKENS = 3.0
"""What a line of transcript costs beside its text, on average: its number, and its share of names and dates."""
_LOOKS_CITED = re.compile(r"[\[【(（](?=\s*m\s*\d)", re.IGNORECASE)
_FILLER = re.compile(r"(?i)[哈呵嘿嗯哦噢啊好的行对是啦呀吧收到在吗\W]{1,6}|ok(?:ay)?|lol|\[[^\]]{1,6}\]")


@dataclass
class Line:
    """The unit of citing, and of halving."""

    headings: tuple[str, ...]
    """Written only where they differ from the line before, as is the speaker."""
    text: str
    cites: list[list[Message]]
    """The messages behind each of its numbers: a message, then the "ok"s that share its line."""
    speaker: str = ""
    name: str = ""
    """Follows the speaker's label the first time, where that is short for it."""
    is_claim: bool = False
    is_inferred: bool = False


@dataclass
class Material:
    text: str = ""
    evidence: dict[int, list[Message]] = field(default_factory=dict)
    """By the numbers in `text`, which start at 1 in each call: short, and the same wherever the chunk lies."""
    inferred: set[int] = field(default_factory=set)
    """Numbers that only inferred claims cite."""


def lay_out(lines: Sequence[Line]) -> Material:
    material, written = Material(), []
    numbers: dict[int, int] = {}
    stated, introduced = set[int](), set[str]()
    previous = Line((), "", [])
    for line in lines:
        cited = [numbers.setdefault(messages[0].message_id, len(numbers) + 1) for messages in line.cites]
        material.evidence.update(zip(cited, line.cites, strict=True))
        (material.inferred if line.is_inferred else stated).update(cited)
        changed = [new for at, new in enumerate(line.headings, 1) if line.headings[:at] != previous.headings[:at]]
        marks = "".join(f"[m{number}]" for number in cited)
        speaker = f"{line.speaker}:" if changed or line.speaker != previous.speaker else ""
        if line.name != line.speaker and line.speaker not in introduced:
            introduced.add(line.speaker)
            speaker = f"{line.speaker}({line.name}):"
        written += [*filter(None, changed), f"- {line.text} {marks}" if line.is_claim else marks + speaker + line.text]
        previous = line
    material.text, material.inferred = "\n".join(written), material.inferred - stated
    return material


def transcript(messages: Sequence[Message], zone: tzinfo, *, chinese: bool, longest: int) -> list[Line]:
    """A line a message, under its day. A filler joins its speaker's line rather than pay for a number."""
    speakers = _speakers(messages, "我" if chinese else "Me")
    lines: list[Line] = []
    for message in messages:
        headings, (speaker, name) = (f"#{day(message.create_time, zone)}",), speakers[message.person_id]
        text = inert(message.text[:longest])
        if not message.is_speech:
            text = f"{{{message.kind}: {text}}}"
        elif lines and (lines[-1].headings, lines[-1].speaker) == (headings, speaker) and _FILLER.fullmatch(text):
            lines[-1].text += f"/{text}"
            lines[-1].cites[0].append(message)
            continue
        lines.append(Line(headings, text, [[message]], speaker, name))
    return lines


def claim_lines(
    source: str, claims: Iterable[Claim], messages: Mapping[int, Message], zone: tzinfo, tokens: float
) -> list[Line]:
    """As many of one note's claims as fit in `tokens`, taken from each section in turn so that none goes unheard."""
    sections = by_section(claims)
    tokens -= estimate_tokens(source) + sum(estimate_tokens(section) + 2 for section in sections)
    kept = set()
    for claim in (claim for turn in zip_longest(*sections.values()) for claim in turn if claim):
        if (size := claim_tokens(claim)) <= tokens:
            tokens -= size
            kept.add(claim)
    return [
        Line(
            (f"# {inert(source)}" if source else "", f"## {inert(section)}" if section else ""),
            inert(dated(claim, zone)),
            [[messages[message_id]] for message_id in claim.message_ids if message_id in messages],
            is_claim=True,
            is_inferred=is_inferred(claim.text),
        )
        for section, listed in sections.items()
        for claim in listed
        if claim in kept
    ]


def claim_tokens(claim: Claim) -> float:
    return estimate_tokens(claim.text) + 2 * len(claim.message_ids) + 9


def is_inferred(text: str) -> bool:
    return "推测" in text or "推測" in text or "inferred" in text.lower()


def inert(text: str) -> str:
    """Users' text that can pass for neither a new line of the transcript nor a message's number."""
    return _LOOKS_CITED.sub("〔", " ".join(text.split()))


def _speakers(messages: Sequence[Message], me: str) -> dict[int | None, tuple[str, str]]:
    """Each speaker's label, which is short and theirs alone, and their whole name."""
    names: dict[int | None, tuple[str, str]] = {}
    taken = {me, ""}
    for message in (message for message in messages if message.person_id not in names):
        name = me if message.is_self else inert(re.sub("[:：#]", " ", message.speaker))[:24]
        label = name.split(" ")[0][: 10 if name.isascii() else 4]
        if not message.is_self and label in taken:
            label += str(len(names) + 1)
        taken.add(label)
        names[message.person_id] = label, name
    return names
