"""A contact's or group's report with no model: their own words, picked out by rule."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from weloom_pipeline.reports import cues
from weloom_pipeline.reports.claims import LONGEST_QUOTE, Claim, clipped, ids_of
from weloom_pipeline.reports.history import FILLER_QUALITY, Histories, Talk, evenly
from weloom_pipeline.reports.voices import chat_day, voice_claims
from weloom_pipeline.reports.wording import Wording
from weloom_pipeline.store.messages import Message
from weloom_pipeline.text.secrets import MASK
from weloom_pipeline.vocabulary import Flag

_PERIODS, _SAME_BREATH = 12, 300
_BARE_QUOTE, _FULL_QUOTE = 8, 48
_NOUN_TAGS = frozenset(("n", "nr", "ns", "nt", "nz", "nrt", "eng"))


class Extracts:
    """Reads the messages that hold a cue, and an even sample of the rest that grows with the root of their number."""

    def __init__(self, histories: Histories, talk: Talk, has_cue: NDArray[np.bool_], words: Wording) -> None:
        self._histories, self._words = histories, words
        self._talk = talk = talk[talk.having(Flag.SPEECH)]
        most = 200 + 6 * math.isqrt(len(talk))
        states_fact = talk.having(Flag.STATES_FACT)
        ordinary = evenly(np.arange(len(talk)), most)
        chosen = np.union1d(ordinary, evenly(np.flatnonzero(has_cue[talk.position] | states_fact), most))
        self._messages = histories.read(talk.message_id[chosen])
        self._places = dict(zip(talk.message_id[chosen].tolist(), chosen.tolist(), strict=True))
        ordinary_ids = set(talk.message_id[ordinary].tolist())
        self._ordinary = [message for message in self._messages if message.message_id in ordinary_ids]
        self._fact_ids = set(talk.message_id[chosen[states_fact[chosen]]].tolist())
        self._filler_ids = set(talk.message_id[chosen[talk.quality[chosen] <= FILLER_QUALITY]].tolist())
        self._cued_ids = set(talk.message_id[chosen[has_cue[talk.position[chosen]]]].tolist())
        self._nouns = {message.message_id: _nouns(message.text[:200]) for message in self._ordinary}
        self._weights = {message.message_id: self._weigh(message) for message in self._messages}
        self._used: set[str] = set()

    def claims(self) -> list[Claim]:
        feelings = self._quotes("feelings", self._best(self._matching(cues.FEELING), 5))
        stated = (m for m in self._sure if m.message_id in self._fact_ids and not self._cues(cues.EVENT, m))
        facts = self._quotes("facts", self._best(stated, 6))
        promises = self._quotes("promises", self._best(self._matching(cues.PROMISE), 6, lambda m: m.create_time))
        timeline, voices = self.timeline(_PERIODS), voice_claims(self._talk, self._ordinary, self._words)
        return [*timeline, *facts, *promises, *feelings, *self.topics(8), *voices]

    def timeline(self, periods: int) -> list[Claim]:
        """The most eventful line of each period, and the strongest events that had to share a period."""
        daily = self._best(self._sure, len(self._sure)) or self._messages[:1]
        spans = np.array_split(np.arange(len(daily)), periods)
        chosen = {max((daily[at] for at in span), key=self._weight) for span in spans if len(span)}
        chosen.update(self._best((m for m in self._matching(cues.EVENT) if m not in chosen), periods // 2))
        return self._quotes("timeline", sorted(chosen, key=lambda message: message.create_time))

    def events(self, most: int) -> list[Claim]:
        """Only what has the cue of an event, for a report that has room for little."""
        return self._quotes("timeline", self._best(self._matching(cues.EVENT), most))

    def topics(self, most: int, fewest_days: int = 2) -> list[Claim]:
        """The nouns that come back on the most days, other than the speakers' own names."""
        names = " ".join({message.speaker for message in self._messages})
        mentions: dict[str, dict[int, Message]] = defaultdict(dict)
        for message in self._ordinary:
            for noun in self._nouns[message.message_id]:
                mentions[noun].setdefault(chat_day(message), message)
        nouns = [
            n
            for n, days in mentions.items()
            if len(days) >= fewest_days and n not in names and not cues.ADDRESS.fullmatch(n)
        ]
        claims, examples = [], set()
        for noun in sorted(nouns, key=lambda noun: (-len(mentions[noun]), -len(noun), noun))[:most]:
            days = list(mentions[noun].values())
            example = max(
                days, key=lambda m: (m.text not in self._used, noun in m.text[:LONGEST_QUOTE].lower(), _fullness(m))
            )
            if example in examples:
                continue
            examples.add(example)
            self._used.add(example.text)
            text = self._words("topic", word=noun, days=len(days), said=self._said(example))
            claims.append(Claim(self._words("topics"), text, ids_of([example, days[0], days[-1]])))
        return claims

    @cached_property
    def _sure(self) -> list[Message]:
        """What was stated, rather than asked or supposed."""
        spoken = (message for message in self._messages if message.message_id not in self._filler_ids)
        return [message for message in spoken if len(message.text) >= 4 and not cues.UNSURE.search(message.text)]

    def _matching(self, cue: re.Pattern[str]) -> Iterator[Message]:
        return (message for message in self._sure if self._cues(cue, message))

    def _cues(self, cue: re.Pattern[str], message: Message) -> list[str]:
        if message.message_id not in self._cued_ids:
            return []
        text = message.text[:LONGEST_QUOTE].lower()
        return [
            found[0]
            for found in cue.finditer(text)
            if cue is not cues.EVENT or not cues.WISH.search(text, 0, found.start())
        ]

    def _weight(self, message: Message) -> float:
        return self._weights[message.message_id]

    def _weigh(self, message: Message) -> float:
        events = len(set(self._cues(cues.EVENT, message)))
        is_fact, is_done = message.message_id in self._fact_ids, "了" in message.text or "啦" in message.text
        # People open a conversation with their news, and a line that names things says more than a retort.
        place = self._places[message.message_id]
        is_opening = bool(self._talk.opens_episode[max(place - 1, 0) : place + 1].any())
        substance = 0.15 * min(len(self._nouns.get(message.message_id, ())), 3) + 0.35 * is_opening
        return 1.5 * min(events, 2) + 0.7 * is_fact + 0.2 * is_done + substance + _fullness(message)

    def _best(
        self, messages: Iterable[Message], most: int, rank: Callable[[Message], float] | None = None
    ) -> list[Message]:
        """In time order: at most one a day, and nothing already quoted."""
        daily: dict[int, Message] = {}
        seen = set(self._used)
        for message in sorted(messages, key=rank or self._weight, reverse=True):
            if len(daily) < most and message.text not in seen:
                seen.add(message.text)
                daily.setdefault(chat_day(message), message)
        return sorted(daily.values(), key=lambda message: message.create_time)

    def _quotes(self, section: str, messages: Sequence[Message]) -> list[Claim]:
        claims = []
        for message in (message for message in messages if message.text not in self._used):
            passage = self._in_context(message)
            self._used.update(part.text for part in passage if part.person_id == message.person_id)
            turns = [list(turn) for _, turn in groupby(passage, lambda part: part.person_id)]
            text = " ".join(self._said(*turn) for turn in turns)
            claims.append(Claim(self._words(section), text, ids_of(passage), (message.create_time,) * 2))
        return claims

    def _in_context(self, message: Message) -> list[Message]:
        """With the bubbles sent in the same breath; and a bare "it's a deal" with what it answers."""
        talk, first = self._talk, self._places[message.message_id]
        last, size = first, len(message.text)

        def continues(at: int) -> bool:
            return 0 < at < len(talk) and talk.person[at] == talk.person[at - 1] and follows(at)

        def follows(at: int) -> bool:
            return bool(at > 0 and talk.time[at] - talk.time[at - 1] <= _SAME_BREATH)

        while last - first < 2 and continues(first) and size + talk.length[first - 1] <= _FULL_QUOTE:
            first, size = first - 1, size + int(talk.length[first - 1])
        while last - first < 3 and continues(last + 1) and size + talk.length[last + 1] <= _FULL_QUOTE:
            last, size = last + 1, size + int(talk.length[last + 1])
        first -= size < _BARE_QUOTE and follows(first)
        around = self._histories.read(talk.message_id[first : last + 1]) if last > first else [message]
        return [part for part in around if part == message or MASK not in part.text]

    def _said(self, *bubbles: Message) -> str:
        text = " / ".join(clipped(bubble.text) for bubble in bubbles)
        return self._words("said", name=self._words.speaker(bubbles[0]), text=text)


def _fullness(message: Message) -> float:
    """Up to 1 for a line that says a whole thing. A pasted article, or a masked secret, is not such a line."""
    size = len(message.text)
    return 0 if MASK in message.text else min(size, 24) / 24 if size <= LONGEST_QUOTE else 0.4


def _nouns(text: str) -> set[str]:
    import rjieba

    tagged = rjieba.tag(re.sub(r"\[[^\]]{1,8}\]|https?://\S+", " ", text))
    nouns = {word.lower() for word, tag in tagged if tag in _NOUN_TAGS and word.isalpha()}
    return {noun for noun in nouns if len(noun) >= (4 if noun.isascii() else 2)} - cues.VAGUE_NOUNS
