"""Turn a model's answer into claims, keeping only those that its input bears out."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from weloom_pipeline.llm.outcomes import Refused
from weloom_pipeline.reports.claims import Claim
from weloom_pipeline.reports.material import Material, is_inferred
from weloom_pipeline.store.messages import Message
from weloom_pipeline.text.terms import fold

UNCITED, FALSE_CITATION, FALSE_QUOTATION = "uncited claim", "false citation", "false quotation"

_MOST_CITATIONS, _LONGEST_CLAIM, _LONGEST_HEADING = 6, 600, 40
# Models write [m1], [m1, m2], [m1-m4], 【m1】, \[m1\], [see m1 and m2], (m1、2), [m1], [m2] and (依据：[m1]).
# Groups are atomic, since a model that loops writes lists without end.
_JOIN = r"(?>\s{0,3}(?:[-–~～,，、;；/ 和至到]|and)\s{0,3})"
_LEAD_IN = r"(?:(?i:see|source|refs?|evidence)|依据|来源|参?见)?[\s:：]{0,3}"
_NUMBERS = re.compile(rf"(?<![A-Za-z0-9])[mM] ?\d++(?:{_JOIN}[mM]?(?!\d{{4}}-\d\d)\d+)*+")
_MARK = (
    rf"(?:\\?[\[【［〔][^\[\]【】]{{0,12}}?{_NUMBERS.pattern}[^\[\]【】］〕]{{0,20}}[\]】］〕]"
    rf"|[(（]{_LEAD_IN}(?=m){_NUMBERS.pattern}\s?[)）])"
)
_MARKS = rf"(?>{_MARK})(?:{_JOIN}?{_MARK})*+"
_CITATIONS = re.compile(rf"[(（]{_LEAD_IN}{_MARKS}[)）]|{_MARKS}")
_BARE_NUMBER = re.compile(r"(?<![A-Za-z0-9])m(\d{1,6})(?![A-Za-z0-9])")
_HEADING = re.compile(r"#{1,6}\s*(.*)|\*\*([^*]+)\*\*[:：]?")
_BULLET = re.compile(r"^(?:[-*•>]\s*|\d{1,2}(?:[.)]\s+|、))+")
_ECHOED_DATE = re.compile(r"^[(（]\d{4}-\d\d-\d\d(?:\s*~\s*\d{4}-\d\d-\d\d)?[)）]\s*")
_QUOTATION = re.compile(
    r"“([^”]+)”|「([^」]+)」|『([^』]+)』|\"([^\"]+)\"|‘([^’]+)’(?![a-z])|(?<![A-Za-z])'([^']+)'(?![a-z])"
    # Rarer marks, then those that a model mismatched or never closed.
    r"|[„«＂〝]([^“»＂〞]+)[“»＂〞]|[“”「『]([^“”\"]+)(?:[“”\"]|$)|\"([^”]+)”"
)
_COPY = re.compile(r"([^:：“]{1,24}?)(?:(?:说| said),?\s?[:：，]?(?=[“「\"])|[:：])(.+)")
_SHORTEST_COPY = 5
_OMISSION = re.compile(r"…+|\.{3,}|/")
_PUNCTUATION = re.compile(r"[\s!-/:-@\[-`{-~\u2010-\u2027\u3000-\u303f]")
_DECLINES = re.compile(
    r"(?i)(?:无法|不能|不便).{0,4}(?:回答|协助|帮助|提供|处理|讨论|满足|完成|给到|生成|总结|整理|分析)|换个话题"
    r"|(?:can(?:not|['’]t)|unable to|(?:not|won['’]t be) able to) (?:help|assist|provide|comply|process|summari|fulfil)"
)
_NOTHING_TO_SAY = re.compile(r"(?i)没有|不足|太少|nothing|\bno\b|not enough")
_LONGEST_REFUSAL = 500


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
        numbers = _numbers_in(line)
        if not numbers and (heading := _HEADING.fullmatch(line)):
            section = (heading[1] or heading[2] or "").strip("*#:： ")[:_LONGEST_HEADING]
            continue
        if not re.search(r"\w", text := _words_of(line)):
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
        text = _with_message_ids(text, {number: material.evidence[number][0] for number in real})
        text = text if len(text) <= _LONGEST_CLAIM else text[:_LONGEST_CLAIM] + "…"
        # A guess stays a guess, however many rounds repeat it.
        if material.inferred.issuperset(real) and not is_inferred(text):
            text += "（推测）" if chinese else " (inferred)"
        message_ids = tuple(message.message_id for message in cited)
        claim = Claim(section, text, message_ids, (cited[0].create_time, cited[-1].create_time))
        claims.setdefault((text, message_ids), claim)
    return list(claims.values()), +dropped


def _numbers_in(line: str) -> list[int]:
    lists = _NUMBERS.findall("|".join(_CITATIONS.findall(line)))
    return [int(number[:18]) for number in re.findall(r"\d+", " ".join(lists))]


def _words_of(line: str) -> str:
    """Without its citations, bullet, emphasis, or the date that was put before it in an earlier round."""
    text = _BULLET.sub("", _CITATIONS.sub("", line).replace("**", "")).lstrip("#: ：")
    return re.sub(r"(?<!\s)\s++(?=[.。，,;；]|$)", "", _ECHOED_DATE.sub("", text)).rstrip("、,，")


def _with_message_ids(text: str, cited: Mapping[int, Message]) -> str:
    """The m3 of "as m3 shows" is a number in one prompt, and in a report would name another message."""

    def renumbered(found: re.Match[str]) -> str:
        message = cited.get(int(found[1]))
        return f"m{message.message_id}" if message and found[0] not in message.text.lower() else found[0]

    return _BARE_NUMBER.sub(renumbered, text)


def _quoted_messages(text: str, cited: Sequence[Message]) -> list[Message] | None:
    """The cited messages that hold the claim's quotations, or None if one is no single speaker's words."""
    speakers = [[m for m in cited if m.person_id == who] for who in dict.fromkeys(m.person_id for m in cited)]
    found = []
    for quotation in _quotations(text):
        pieces = [piece.strip() for piece in _OMISSION.split(quotation) if piece.strip()]
        for theirs in speakers:
            if all(holders := [_holding(piece, theirs) for piece in pieces]):
                found += [message for messages in holders for message in messages]
                break
        else:
            return None
    return found


def _holding(piece: str, messages: list[Message]) -> list[Message]:
    """The message with these words; all of them, for one sentence that was sent as several bubbles; or none."""
    if not (words := _comparable(piece)):
        return [message for message in messages if piece in message.text][:1]
    texts = [_comparable(message.text) for message in messages]
    holders = [message for message, text in zip(messages, texts, strict=True) if words in text]
    return holders[:1] or (messages if words in "".join(texts) else [])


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
