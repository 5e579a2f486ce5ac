"""The owner's measured style, as cited claims for the persona profile."""

import json
from collections import Counter
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weloom_pipeline.reports.addresses import Addresses
from weloom_pipeline.reports.claims import Claim, excerpt, ids_of
from weloom_pipeline.reports.cues import cues_in
from weloom_pipeline.reports.history import FILLER_QUALITY, Talk, evenly, read_messages
from weloom_pipeline.reports.planning import Planner, largest_first
from weloom_pipeline.reports.voices import turns_of_phrase
from weloom_pipeline.reports.wording import Wording
from weloom_pipeline.store.messages import Message
from weloom_pipeline.store.record import get_meta
from weloom_pipeline.vocabulary import OWNER, Flag

_CONTACTS, _SAMPLE, _FACTS = 8, 300, 15


class Habits:
    """Puts real messages beside the figures of `profile.json`, so that each can be looked at."""

    def __init__(self, planner: Planner, words: Wording) -> None:
        db, settings = self._db, self._settings = planner.db, planner.settings
        self._words, self._profile = words, self._read_profile()
        if "habits" not in self._profile or get_meta(db, "profile_revision") != get_meta(db, "revision"):
            # It brings in Polars, which planning must not wait for.
            from weloom_pipeline.stages.style import write_profile

            write_profile(db, settings)
            self._profile = self._read_profile()
        self._samples: dict[str, list[Message]] = {}
        for outline in largest_first(planner.contacts):
            if len(own := _own_speech(planner.histories.talk(outline.subject.chat_ids))):
                self._samples[outline.subject.key] = planner.histories.read(evenly(own, _SAMPLE))
            if len(self._samples) == _CONTACTS:
                break

    def measured(self) -> list[Claim]:
        words, habits, section = self._words, self._profile["habits"], self._words("habits")
        sample = [message for messages in self._samples.values() for message in messages]
        if not habits or not sample:
            return []
        typical = [message.message_id for message in _nearest(sample, habits["median_length"])]
        shares = self._profile["active_hours"]
        hours = sorted(hour for hour in np.argsort(shares)[-3:].tolist() if shares[hour])
        timely = [m for m in sample if datetime.fromtimestamp(m.create_time, words.zone).hour in hours] or sample
        claims = [
            Claim(section, words("length", **habits), tuple(typical[:2])),
            Claim(section, words("marks", **habits), tuple(typical[:4][-2:])),
            Claim(section, words("hours", hours=words("comma").join(map(str, hours))), ids_of(timely[-1:])),
        ]
        addresses = Addresses(contact["name"] for contact in self._profile["by_contact"])
        own = turns_of_phrase(self._profile["phrases"], (message.text for message in sample), addresses)
        examples = {phrase: m.message_id for phrase in own for m in sample if phrase in m.text}
        if phrases := list(examples)[:8]:
            cited = tuple(dict.fromkeys(examples[phrase] for phrase in phrases))
            claims.append(Claim(section, words("own phrases", phrases=words.quoted(phrases)), cited))
        return claims

    def toward_contacts(self) -> list[Claim]:
        claims, names = [], Counter(contact["name"] for contact in self._profile["by_contact"])
        for contact in self._profile["by_contact"]:
            if sample := self._samples.get(f"p{contact['person_id']}"):
                example = _nearest(sample, contact["habits"]["median_length"])[0]
                name = contact["name"] + f" (p{contact['person_id']})" * (names[contact["name"]] > 1)
                text = self._words("habits toward", name=name, text=excerpt(example.text), **contact["habits"])
                claims.append(Claim(self._words("toward"), text, (example.message_id,)))
        return claims

    def facts(self) -> list[Claim]:
        """The latest candidates that say something of the owner, as "I love it" does not."""
        claims = []
        for message in read_messages(self._db, [fact["message_id"] for fact in self._profile["candidate_facts"]]):
            found = cues_in(message.text)
            if cue := found.get("fact") or found.get("event"):
                text = self._words.quoted([excerpt(message.text, cue.at)])
                claims.append(Claim(self._words("my facts"), text, (message.message_id,), (message.create_time,) * 2))
        return claims[:_FACTS][::-1]

    def _read_profile(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._settings.profile_path.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return {}


def _own_speech(talk: Talk) -> NDArray[Any]:
    is_own = (talk.person == OWNER) & talk.having(Flag.SPEECH)
    is_full = is_own & (talk.quality > FILLER_QUALITY)
    return talk[is_full if is_full.any() else is_own].message_id


def _nearest(messages: list[Message], length: int) -> list[Message]:
    return sorted(messages, key=lambda message: abs(len(message.text) - length))
