"""Plan the shape of a reply from a person's habits and real replies, and hold the model's text to it."""

import random
import re
from collections.abc import Iterator, Sequence
from statistics import median

from weloom_pipeline.search.results import Turn
from weloom_pipeline.twin.records import Plan
from weloom_pipeline.twin.voice import Voice
from weloom_pipeline.vocabulary import Habits

PICTOGRAPH = r"[\U0001F000-\U0001FAFF\u2600-\u27BF\u2B50\u2B55]"
EMOJI = re.compile(rf"{PICTOGRAPH}|\[(?!已隐藏)/?[\u4e00-\u9fff]{{1,4}}\]|\[[A-Z][A-Za-z]{{1,11}}\]")
_UNKNOWN = Habits(0, 10, 30, 1, [1, 0, 0, 0], 0, 0, 0, {}, {})
_SPARE_BUBBLES = 4
_ENOUGH_REPLIES = 20
"""Fewer do not show that someone never does something."""
_SENTENCE_END = re.compile(r"[。！？!?…]+[”」）)]*(?=[^。！？!?…”」）)])|\.(?=\s+[A-Z])")
_PAUSE = re.compile(r"[，；]|[,;](?=\D)")
_NOT_SPEECH = re.compile(
    r"^(?:#{1,6}\s+|[-*•>]\s+|\d{1,2}[.、)]\s+|```\w*|[-=*_]{3,}$)|\*\*|\s*[\[(（【]m\d+[\])）】]"
    r"|</?(?:evidence|samples|profile|message|summary|corrections)>"
)


def plan_reply(voice: Voice, samples: Sequence[Turn], seed: str, recent: Sequence[str] = ()) -> Plan:
    """Real replies in like situations weigh as much as habit. One seed always gives one plan."""
    habits, chance = voice.habits or _UNKNOWN, random.Random(seed)
    similar = [sample.bubbles for sample in samples if not sample.is_typical]
    texts = [text for bubbles in similar for text in bubbles]
    sizes = [min(len(bubbles), 4) for bubbles in similar]
    weights = [share + sizes.count(size) / max(len(sizes), 1) for size, share in enumerate(habits.bubble_shares, 1)]
    length = (habits.median_length + median(map(len, texts))) / 2 if texts else habits.median_length
    with_emoji = sum(bool(EMOJI.search(text)) for text in texts) / len(texts) if texts else habits.emoji_share
    (bubbles,) = chance.choices([1, 2, 3, 4], weights)
    address, share = next(iter(voice.addresses.items()), ("", 0))
    is_called = chance.random() < share * bubbles and not any(address in bubble for bubble in recent)
    return Plan(
        bubbles=bubbles,
        length=max(round(length), 1),
        longest=max(round(1.5 * max(habits.long_length, length)), 16 if voice.is_chinese else 50),
        ends_bare=habits.ends_bare >= 0.7,
        marks=[mark for mark, used in habits.punctuation.items() if used >= 0.05],
        emoji=list(habits.emoji)[:4] if chance.random() < bubbles * (habits.emoji_share + with_emoji) / 2 else [],
        never_uses_emoji=habits.replies >= _ENOUGH_REPLIES and not habits.emoji_share,
        address=address if is_called else "",
    )


class Bubbler:
    """Cuts streamed text into bubbles. How the text was cut into pieces on its way makes no difference."""

    def __init__(self, plan: Plan, name: str, listener: str) -> None:
        self._plan = plan
        self._label = re.compile(rf"^(?:{re.escape(name)}|回复|Reply|(?P<listener>{re.escape(listener)}))\s*[:：]\s*")
        self._pending = ""
        self._left = plan.bubbles + _SPARE_BUBBLES
        self._has_spoken = False

    @property
    def is_full(self) -> bool:
        """Whether the reply has run far past the plan, or on into the listener's answer."""
        return self._left <= 0

    def feed(self, text: str) -> Iterator[str]:
        self._pending += text
        while not self.is_full and (cut := self._next_cut()):
            raw, self._pending = self._pending[:cut], self._pending[cut:]
            if self._has_spoken and (label := self._label.match(raw.strip())) and label["listener"]:
                self._left = 0
            elif bubble := self._tidied(raw):
                self._left, self._has_spoken = self._left - 1, True
                yield bubble

    def flush(self) -> Iterator[str]:
        return self.feed("\n")

    def _next_cut(self) -> int:
        line, newline, _ = self._pending.partition("\n")
        longest = self._plan.longest
        if len(line) > longest + 3:
            # A full stop is known for one by what follows it.
            head = line[: longest + 3]
            for pattern in (_SENTENCE_END, _PAUSE):
                if ends := [found.end() for found in pattern.finditer(head) if 3 < found.end() <= longest]:
                    return ends[-1]
            later = [found.end() for p in (_SENTENCE_END, _PAUSE) if (found := p.search(line, longest))]
            if later:
                return min(later)
        return len(line) + 1 if newline else 0

    def _tidied(self, raw: str) -> str:
        bubble = self._label.sub("", _NOT_SPEECH.sub("", raw.strip())).strip().rstrip("，,；;")
        if self._plan.never_uses_emoji:
            bubble = re.sub(rf"{PICTOGRAPH}[\ufe0f\u200d]*", "", bubble).strip()
        return re.sub(r"(?<![。.])[。.]$", "", bubble) if self._plan.ends_bare else bubble
