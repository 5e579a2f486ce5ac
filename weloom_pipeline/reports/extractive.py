"""A contact's or group's report with no model: their own words, picked out by rule."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from weloom_pipeline.reports import cues
from weloom_pipeline.reports.claims import Claim
from weloom_pipeline.reports.history import FILLER_QUALITY, Histories, Talk, evenly
from weloom_pipeline.reports.wording import Wording
from weloom_pipeline.store.messages import Message
from weloom_pipeline.text.secrets import MASK
from weloom_pipeline.vocabulary import Flag

_LONGEST_QUOTE, _PERIODS, _SPEAKERS = 90, 12, 6
_CLAUSE = re.compile(r"\[[^\]]{1,8}\]|[一-鿿]+|[A-Za-z']+(?: [A-Za-z']+)*")
_NOUN_TAGS = frozenset(("n", "nr", "ns", "nt", "nz", "nrt", "eng"))


class Extracts:
    """Reads the messages that hold a cue, and an even sample of the rest that grows with the root of their number."""

    def __init__(self, histories: Histories, talk: Talk, has_cue: NDArray[np.bool_], words: Wording) -> None:
        self._talk, self._words = talk[talk.having(Flag.SPEECH)], words
        talk = self._talk
        most = 200 + 6 * math.isqrt(len(talk))
        states_fact = talk.having(Flag.STATES_FACT)
        ordinary = evenly(np.arange(len(talk)), most)
        chosen = np.union1d(ordinary, evenly(np.flatnonzero(has_cue[talk.position] | states_fact), most))
        self._messages = histories.read(talk.message_id[chosen])
        self._ordinary_ids = set(talk.message_id[ordinary].tolist())
        self._fact_ids = set(talk.message_id[chosen[states_fact[chosen]]].tolist())
        self._filler_ids = set(talk.message_id[chosen[talk.quality[chosen] <= FILLER_QUALITY]].tolist())
        # Talk past midnight belongs to the evening before, and 20:00 UTC is 04:00 in Beijing.
        self._day = {message.message_id: (message.create_time + 4 * 3600) // 86400 for message in self._messages}
        self._used: set[str] = set()

    def claims(self) -> list[Claim]:
        feelings = self._quotes("feelings", self._best(self._matching(cues.FEELING), 5))
        timeline = self.timeline(_PERIODS)
        facts = self._quotes("facts", self._best((m for m in self._sure if m.message_id in self._fact_ids), 6))
        promises = self._quotes("promises", self._best(self._matching(cues.PROMISE), 6, lambda m: m.create_time))
        return [*timeline, *facts, *promises, *feelings, *self.topics(8), *self._voices()]

    def timeline(self, periods: int) -> list[Claim]:
        """The most eventful line of each period, and the strongest events that had to share a period."""
        daily = self._best(self._sure, len(self._sure)) or self._messages[:1]
        spans = np.array_split(np.arange(len(daily)), periods)
        chosen = {max((daily[at] for at in span), key=self._weight) for span in spans if len(span)}
        chosen.update(self._best((m for m in daily if m not in chosen and cues.EVENT.search(m.text)), periods // 2))
        return self._quotes("timeline", sorted(chosen, key=lambda message: message.create_time))

    def events(self, most: int) -> list[Claim]:
        """Only what has the cue of an event, for a report that has room for little."""
        return self._quotes("timeline", self._best(self._matching(cues.EVENT), most)) or self.timeline(1)

    def topics(self, most: int) -> list[Claim]:
        """The nouns that come back on the most days, other than the speakers' own names."""
        names = " ".join({message.speaker for message in self._messages})
        mentions: dict[str, dict[int, Message]] = defaultdict(dict)
        for message in self._messages:
            if message.message_id in self._ordinary_ids:
                for noun in _nouns(message.text[:200]):
                    mentions[noun].setdefault(self._day[message.message_id], message)
        nouns = [
            n for n, days in mentions.items() if len(days) > 1 and n not in names and not cues.ADDRESS.fullmatch(n)
        ]
        claims = []
        for noun in sorted(nouns, key=lambda noun: (-len(mentions[noun]), -len(noun), noun))[:most]:
            days = list(mentions[noun].values())
            example = max(
                days, key=lambda m: (m.text not in self._used, noun in m.text[:_LONGEST_QUOTE].lower(), _fullness(m))
            )
            self._used.add(example.text)
            text = self._words("topic", word=noun, days=len(days), said=self._said(example))
            claims.append(Claim(self._words("topics"), text, _ids([example, days[0], days[-1]])))
        return claims

    @cached_property
    def _sure(self) -> list[Message]:
        """What was stated, rather than asked or supposed."""
        spoken = (message for message in self._messages if message.message_id not in self._filler_ids)
        return [message for message in spoken if len(message.text) >= 4 and not cues.UNSURE.search(message.text)]

    def _matching(self, cue: re.Pattern[str]) -> Iterator[Message]:
        return (message for message in self._sure if cue.search(message.text, 0, _LONGEST_QUOTE))

    def _weight(self, message: Message) -> float:
        events = len(set(cues.EVENT.findall(message.text, 0, _LONGEST_QUOTE)))
        is_fact, is_done = message.message_id in self._fact_ids, bool(re.search("[了啦]", message.text))
        return 1.5 * min(events, 2) + 0.7 * is_fact + 0.2 * is_done + _fullness(message)

    def _best(
        self, messages: Iterable[Message], most: int, rank: Callable[[Message], float] | None = None
    ) -> list[Message]:
        """In time order: at most one a day, and nothing already quoted."""
        daily: dict[int, Message] = {}
        seen = set(self._used)
        for message in sorted(messages, key=rank or self._weight, reverse=True):
            if len(daily) < most and message.text not in seen:
                seen.add(message.text)
                daily.setdefault(self._day[message.message_id], message)
        return sorted(daily.values(), key=lambda message: message.create_time)

    def _quotes(self, section: str, messages: Sequence[Message]) -> list[Claim]:
        self._used.update(message.text for message in messages)
        return [Claim(self._words(section), self._said(m), (m.message_id,), (m.create_time,) * 2) for m in messages]

    def _said(self, message: Message) -> str:
        return self._words("said", name=self._name(message), text=clipped(message.text))

    def _name(self, message: Message) -> str:
        return self._words("me") if message.is_self else message.speaker

    def _voices(self) -> Iterator[Claim]:
        words, talk, section = self._words, self._talk, self._words("voice")
        own: dict[int | None, list[Message]] = defaultdict(list)
        uses: dict[str, dict[int | None, dict[int, Message]]] = defaultdict(lambda: defaultdict(dict))
        for message in (message for message in self._messages if message.message_id in self._ordinary_ids):
            own[message.person_id].append(message)
            for clause in _CLAUSE.findall(message.text[:200]):
                if (1 < len(clause) <= (24 if clause.isascii() else 10) and clause != MASK) or cues.ADDRESS.match(
                    clause
                ):
                    address = cues.ADDRESS.match(clause)
                    uses[address[0] if address else clause][message.person_id].setdefault(
                        self._day[message.message_id], message
                    )

        def listing(phrase: str, name: str, found: dict[str, list[Message]]) -> Iterator[Claim]:
            if best := sorted(found, key=lambda clause: -len(found[clause]) * min(len(clause), 6))[:4]:
                text = words(phrase, name=name, phrases=words.quoted(best))
                yield Claim(section, text, _ids(found[clause][0] for clause in best))

        for person, _ in Counter({person: len(said) for person, said in own.items()}).most_common(_SPEAKERS):
            theirs, name = talk[talk.person == person], self._name(own[person][0])
            length = round(float(np.median(theirs.length)))
            example = min(own[person], key=lambda m: (m.message_id in self._filler_ids, abs(len(m.text) - length)))
            bubbles = len(theirs) / max(int(theirs.having(Flag.STARTS_BURST).sum()), 1)
            manner = words(
                "manner", name=name, count=len(theirs), length=length, bubbles=bubbles, text=clipped(example.text)
            )
            yield Claim(section, manner, (example.message_id,))
            habits = {
                clause: list(users[person].values())
                for clause, users in uses.items()
                if person in users and len(users[person]) > max(1, 0.6 * sum(map(len, users.values())))
            }
            addresses = {clause: habits.pop(clause) for clause in list(habits) if cues.ADDRESS.fullmatch(clause)}
            yield from listing("calls", name, addresses)
            yield from listing("often says", name, habits)
        shared = {
            clause: [message for days in users.values() for message in days.values()]
            for clause, users in uses.items()
            if len(clause) >= 4 and len(set(clause)) > 2 and clause[0] != "[" and len(users) > 1
            and len({day for days in users.values() for day in days}) > 1
        }  # fmt: skip
        yield from listing("shared", "", shared)


def clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"


def _fullness(message: Message) -> float:
    """Up to 1 for a line that says a whole thing. A pasted article, or a masked secret, is not such a line."""
    size = len(message.text)
    return 0 if MASK in message.text else min(size, 24) / 24 if size <= _LONGEST_QUOTE else 0.4


def _nouns(text: str) -> set[str]:
    import rjieba

    tagged = rjieba.tag(re.sub(r"\[[^\]]{1,8}\]|https?://\S+", " ", text))
    nouns = {word.lower() for word, tag in tagged if tag in _NOUN_TAGS and word.isalpha()}
    return {noun for noun in nouns if len(noun) >= (4 if noun.isascii() else 2)} - cues.VAGUE_NOUNS


def _ids(messages: Iterable[Message]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(message.message_id for message in messages))
