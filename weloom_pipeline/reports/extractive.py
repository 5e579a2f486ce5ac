"""A contact's or group's report with no model: their own words, picked out by rule."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from weloom_pipeline.reports import cues
from weloom_pipeline.reports.addresses import Addresses
from weloom_pipeline.reports.claims import Claim, excerpt, ids_of, in_time_order, is_quotable
from weloom_pipeline.reports.history import FILLER_QUALITY, Histories, Talk, evenly
from weloom_pipeline.reports.topics import nouns_in
from weloom_pipeline.reports.voices import voice_claims
from weloom_pipeline.reports.wording import Wording
from weloom_pipeline.store.messages import Message
from weloom_pipeline.text.secrets import MASK
from weloom_pipeline.vocabulary import Flag

_PERIODS, _NAMES, _SAME_BREATH = 12, 20, 300
_BARE_QUOTE, _FULL_QUOTE = 8, 48
_SECTIONS: dict[cues.Kind, str] = {"event": "timeline", "fact": "facts", "promise": "promises", "feeling": "feelings"}


class Extracts:
    """Reads the messages that hold a cue, and an even sample of the rest that grows with the root of their number."""

    def __init__(self, histories: Histories, talk: Talk, has_cue: NDArray[np.bool_], words: Wording) -> None:
        self._histories, self._words = histories, words
        self._talk = talk = talk[talk.having(Flag.SPEECH)]
        most = 200 + 6 * math.isqrt(len(talk))
        self._places: dict[int, int] = {}
        self._ordinary = self._read(evenly(np.arange(len(talk)), most))
        cued = self._read(evenly(np.flatnonzero(has_cue[talk.position] | talk.having(Flag.STATES_FACT)), most))
        self._cues = {message: cues.cues_in(message.text) for message in cued}
        self._nouns = {message: nouns_in(message.text) for message in self._ordinary}
        self._mentions: dict[str, dict[int, Message]] = defaultdict(dict)
        """For each noun, its first use on each day."""
        for message, nouns in self._nouns.items():
            for noun in nouns:
                self._mentions[noun].setdefault(words.chat_day(message), message)
        self._addresses = Addresses(name for name, _ in Counter(m.speaker for m in self._ordinary).most_common(_NAMES))
        self._quoted: set[str] = set()
        self._quoted_days: set[int] = set()

    def claims(self) -> list[Claim]:
        """A line is quoted once, in the first section that wants it."""
        timeline, eventful_days = self.events(_PERIODS), set(self._quoted_days)
        others = [*self._cued("fact", 6), *self.promises(6), *self._cued("feeling", 5)]
        timeline += self._between(eventful_days)
        voices = voice_claims(self._talk, self._ordinary, self._addresses, self._words)
        return [*in_time_order(timeline), *others, *self.topics(8), *voices]

    def events(self, most: int, weakest: float = cues.WEAK) -> list[Claim]:
        return self._cued("event", most, weakest)

    def promises(self, most: int, weakest: float = cues.WEAK) -> list[Claim]:
        """The latest, which are the likeliest to be open."""
        return self._cued("promise", most, weakest, lambda message: message.create_time)

    def topics(self, most: int, fewest_days: int = 2) -> list[Claim]:
        """The nouns that come back on the most days, other than what the speakers call each other."""
        counts = {noun: len(days) for noun, days in self._mentions.items() if len(days) >= fewest_days}
        nouns = sorted((n for n in counts if n not in self._addresses), key=lambda n: (-counts[n], -len(n), n))
        claims, examples = [], set()
        for noun in nouns[:most]:
            days = list(self._mentions[noun].values())
            example = max(days, key=lambda message: (message.text not in self._quoted, _fullness(message)))
            if example not in examples:
                examples.add(example)
                self._quoted.add(example.text)
                said = self._said([example], max(example.text.lower().find(noun), 0))
                text = self._words("topic", word=noun, days=len(days), said=said)
                claims.append(Claim(self._words("topics"), text, ids_of([example, days[0], days[-1]])))
        return claims

    def _read(self, places: NDArray[np.intp]) -> list[Message]:
        message_ids = self._talk.message_id[places]
        self._places.update(zip(message_ids.tolist(), places.tolist(), strict=True))
        return self._histories.read(message_ids)

    def _cued(
        self, kind: cues.Kind, most: int, weakest: float = cues.WEAK, rank: Callable[[Message], float] | None = None
    ) -> list[Claim]:
        """The strongest cues of a kind, and among equals the best by `rank` or by what the line holds."""
        found = {m: cue for m, held in self._cues.items() if (cue := held.get(kind)) and cue.strength >= weakest}
        ranked = sorted(found, key=lambda m: (found[m].strength, (rank or self._interest)(m)), reverse=True)
        best = self._first_of_each(ranked, lambda message: (self._words.chat_day(message), message.person_id))
        chosen = sorted(best[:most], key=lambda message: message.create_time)
        return [self._quote(_SECTIONS[kind], message, found[message].at) for message in chosen]

    def _between(self, eventful_days: set[int]) -> list[Claim]:
        """For each period of the chat that has no event, its most telling statement."""
        stated = [
            message
            for message in self._ordinary
            if self._talk.quality[self._places[message.message_id]] > FILLER_QUALITY and cues.is_statement(message.text)
        ]
        ranked = sorted(stated or self._ordinary[:1], key=self._interest, reverse=True)
        daily = sorted(self._first_of_each(ranked, self._words.chat_day), key=lambda message: message.create_time)
        claims = []
        for span in np.array_split(np.arange(len(daily)), _PERIODS):
            period = {self._words.chat_day(daily[at]): daily[at] for at in span}
            free = [message for day, message in period.items() if day not in self._quoted_days]
            if free and eventful_days.isdisjoint(period):
                claims.append(self._quote("timeline", max(free, key=self._interest)))
        return claims

    def _interest(self, message: Message) -> float:
        """People open a conversation with their news, and a line that names rare things says more than a routine."""
        place = self._places[message.message_id]
        is_opening = bool(self._talk.opens_episode[max(place - 1, 0) : place + 1].any())
        is_done = "了" in message.text or "啦" in message.text
        rarity = sum(len(self._mentions[noun]) ** -0.5 for noun in self._nouns.get(message, ()))
        cued = max((cue.strength for cue in self._cues.get(message, {}).values()), default=0)
        return 0.35 * is_opening + 0.2 * is_done + 0.2 * min(rarity, 4) + cued + _fullness(message)

    def _first_of_each(self, ranked: Iterable[Message], group: Callable[[Message], object]) -> list[Message]:
        """Among those whose words have not been quoted."""
        firsts: dict[object, Message] = {}
        seen = set(self._quoted)
        for message in ranked:
            if message.text not in seen:
                seen.add(message.text)
                firsts.setdefault(group(message), message)
        return list(firsts.values())

    def _quote(self, section: str, message: Message, at: int = 0) -> Claim:
        passage = self._in_context(message)
        self._quoted.update(part.text for part in passage if part.person_id == message.person_id)
        self._quoted_days.add(self._words.chat_day(message))
        turns = [list(turn) for _, turn in groupby(passage, lambda part: part.person_id)]
        text = " ".join(self._said(turn, at if message in turn else 0) for turn in turns)
        return Claim(self._words(section), text, ids_of(passage), (message.create_time,) * 2)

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

    def _said(self, bubbles: Sequence[Message], at: int) -> str:
        text = " / ".join(excerpt(bubble.text, at) for bubble in bubbles)
        return self._words("said", name=self._words.speaker(bubbles[0]), text=text)


def _fullness(message: Message) -> float:
    """Up to 1 for a line that says a whole thing. A pasted article, or a masked secret, is not such a line."""
    if MASK in message.text:
        return 0
    return min(len(message.text.encode()) / 72, 1) if is_quotable(message.text) else 0.4
