"""Turn a model's answer into claims, keeping only those that its input bears out."""

import re
from collections import Counter
from collections.abc import Sequence

from weloom_pipeline.llm.outcomes import Refused
from weloom_pipeline.reports.claims import Claim
from weloom_pipeline.reports.material import Material, is_inferred
from weloom_pipeline.store.messages import Message
from weloom_pipeline.text.terms import fold

UNCITED, FALSE_CITATION, FALSE_QUOTATION = "uncited claim", "false citation", "false quotation"

_MOST_CITATIONS, _LONGEST_CLAIM, _LONGEST_HEADING = 6, 600, 40
# Models write [m1], [m1, m2], [m1-m4], 【m1】, (m1、2) and \[m1\].
_CITATIONS = re.compile(r"(?i)\\?[\[【(（［]\s*m\s*\d+(?:\s*[-–~～,，、;；/ ]\s*m?\d+)*\s*\\?[\]】)）］]")
_HEADING = re.compile(r"#{1,6}\s*(.*)|\*\*([^*]+)\*\*[:：]?")
_BULLET = re.compile(r"^(?:[-*•>]\s*|\d{1,2}(?:[.)]\s+|、))+")
_ECHOED_DATE = re.compile(r"^[(（]\d{4}-\d\d-\d\d(?:\s*~\s*\d{4}-\d\d-\d\d)?[)）]\s*")
_QUOTATION = re.compile(
    r"“([^”]+)”|「([^」]+)」|『([^』]+)』|\"([^\"]+)\"|‘([^’]+)’(?![a-z])|(?<![A-Za-z])'([^']+)'(?![a-z])"
)
_COPY = re.compile(r"([^:：“]{1,24}?)(?:(?:说| said),?\s?[:：，]?(?=[“「\"])|[:：])(.+)")
_SHORTEST_COPY = 5
_OMISSION = re.compile(r"…+|\.{3,}|/")
_PUNCTUATION = re.compile(r"[\s!-/:-@\[-`{-~\u2010-\u2027\u3000-\u303f]")
_DECLINES = re.compile(
    r"(?i)(?:无法|不能)(?:回答|协助|帮助|提供|处理|讨论)|换个话题|can(?:not|['’]t) (?:help|assist|provide|comply)"
)
_NOTHING_TO_SAY = re.compile(r"(?i)没有|不足|太少|nothing|\bno\b|not enough")
_LONGEST_REFUSAL = 200


def check_not_refused(answer: str) -> None:
    """A model can decline in an ordinary answer, which would else be saved as a passage with nothing worth noting."""
    if len(answer) > _LONGEST_REFUSAL or _CITATIONS.search(answer) or _NOTHING_TO_SAY.search(answer):
        return
    if _DECLINES.search(answer):
        raise Refused("The model declined to read the text.")


def verify(
    answer: str, material: Material, *, chinese: bool, instructions: str = ""
) -> tuple[list[Claim], Counter[str]]:
    """The claims that hold, and how many faults of each kind were dropped."""
    claims: dict[tuple[str, tuple[int, ...]], Claim] = {}
    dropped, section = Counter[str](), ""
    # A weak model repeats the example in its instructions as if it had happened.
    examples = [example for example in _quotations(instructions, "[m0]") if example not in material.text]
    for line in map(str.strip, answer.splitlines()):
        numbers = [int(number[:18]) for mark in _CITATIONS.findall(line) for number in re.findall(r"\d+", mark)]
        if not numbers and (heading := _HEADING.fullmatch(line)):
            section = (heading[1] or heading[2] or "").strip("*#:： ")[:_LONGEST_HEADING]
            continue
        text = _BULLET.sub("", _CITATIONS.sub("", line).replace("**", "")).lstrip("#: ：")
        text = re.sub(r"\s+(?=[.。，,;；]|$)", "", _ECHOED_DATE.sub("", text)).rstrip("、,，")
        if not re.search(r"\w", text):
            continue
        real = [number for number in dict.fromkeys(numbers) if number in material.evidence]
        dropped[FALSE_CITATION] += len(set(numbers)) - len(real)
        dropped[UNCITED] += not numbers
        if not real:
            continue
        evidence = [message for number in real for message in material.evidence[number]]
        quoted = _quoted_messages(text, evidence)
        if quoted is None or _is_misplaced_copy(text, evidence, material) or any(e in text for e in examples):
            dropped[FALSE_QUOTATION] += 1
            continue
        cited = list(dict.fromkeys([*quoted, *(material.evidence[number][0] for number in real)]))
        cited = sorted(cited[: max(len(quoted), _MOST_CITATIONS)], key=lambda message: message.create_time)
        text = text if len(text) <= _LONGEST_CLAIM else text[:_LONGEST_CLAIM] + "…"
        # A guess stays a guess, however many rounds repeat it.
        if material.inferred.issuperset(real) and not is_inferred(text):
            text += "（推测）" if chinese else " (inferred)"
        message_ids = tuple(message.message_id for message in cited)
        claim = Claim(section, text, message_ids, (cited[0].create_time, cited[-1].create_time))
        claims.setdefault((text, message_ids), claim)
    return list(claims.values()), +dropped


def _quoted_messages(text: str, cited: Sequence[Message]) -> list[Message] | None:
    """The cited messages that hold the claim's quotations, or None if one is in none of them."""
    pieces = [piece for quotation in _quotations(text) for piece in _OMISSION.split(quotation) if piece.strip()]
    found = []
    for piece in pieces:
        words = _comparable(piece)
        holder = next((m for m in cited if (words in _comparable(m.text) if words else piece.strip() in m.text)), None)
        if holder:
            found.append(holder)
        elif words and words in "".join(_comparable(message.text) for message in cited):
            # One sentence, sent as several bubbles.
            found += cited
        else:
            return None
    return found


def _is_misplaced_copy(text: str, cited: Sequence[Message], material: Material) -> bool:
    """Whether `name: words` or `name said "words"` copies a message, and gives it to another message or speaker."""
    if not (copy := _COPY.fullmatch(text)) or len(words := _comparable(copy[2])) < _SHORTEST_COPY:
        return False
    shown = [message for messages in material.evidence.values() for message in messages]
    holders = [message for message in shown if words in _comparable(message.text)]
    named = [m for m in shown if m.speaker.startswith(copy[1]) or (m.is_self and copy[1] in ("我", "Me", "I"))]
    return bool(holders) and not any(holder in cited and holder in (named or shown) for holder in holders)


def _quotations(text: str, in_lines_with: str = "") -> list[str]:
    lines = (line for line in text.splitlines() if in_lines_with in line)
    return ["".join(marks) for line in lines for marks in _QUOTATION.findall(line)]


def _comparable(text: str) -> str:
    return _PUNCTUATION.sub("", fold(text))
