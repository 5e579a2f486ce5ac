"""The second pass: read the candidates, and describe each by the signals that the ranker weighs.

A signal's name begins with its route. Distance between messages is measured in text and in time, never by counting
them, so that a thought sent as five bubbles is as near its answer as one sent whole.
"""

import re
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weloom_pipeline.search.gathering import Candidates, Floats, nearness
from weloom_pipeline.search.lexicon import CUES
from weloom_pipeline.search.lookup import Found, Subjects, shares_of
from weloom_pipeline.search.question import Question, Role
from weloom_pipeline.search.shelves import among, continues
from weloom_pipeline.search.thesaurus import term_of
from weloom_pipeline.text.terms import POSITION_BITS, split
from weloom_pipeline.vocabulary import Flag

Signals = dict[str, NDArray[Any]]

_MOST_CHARACTERS = 4000
_DAY = 86400
_APART = 500.0
# A rough first ranking, whose leaders lend their words to the rest.
_LEAD = {
    "terms.best": 0.6, "terms.loose_best": 0.3, "context.joint_best": 0.5, "expansion.own": 1.0, "people.speaker": 0.3,
    "people.chat": 0.3, "people.written_nearby": 0.2, "time.days_after": 0.8, "form.length": 0.2,
}  # fmt: skip
_ASKED = re.compile(r"(?<![^.!?。！？，\n])[^.!?。！？，\n]*(?:[?？]|[吗呢][\s。.~]*$)")
_NUMERAL = re.compile(r"\d")
_TITLE = re.compile(r"[《“\"「]|[a-z] [A-Z][a-z]")


class Layout:
    """How the candidates lie in bursts and episodes."""

    def __init__(self, rows: Candidates, texts: list[str]) -> None:
        self.size = np.fromiter((len(text.encode(errors="replace")) for text in texts), np.float32, len(texts))
        self.opens_episode = np.diff(rows["episode"], prepend=-1) != 0
        self.episode = self.opens_episode.cumsum() - 1
        skipped = np.diff(rows["position"], prepend=rows["position"][0]) - 1
        chats, times = rows["chat_id"], rows["create_time"]
        goes_on = np.append(False, continues(chats[:-1], times[:-1], chats[1:], times[1:]))
        self.follows = goes_on & (skipped == 0)
        is_apart = self.opens_episode & ~self.follows
        is_bubble = rows["flags"] & (Flag.SPEECH | Flag.STARTS_BURST).value == Flag.SPEECH.value
        opens_burst = ~(self.follows & is_bubble)
        self.burst, self.burst_starts = opens_burst.cumsum() - 1, np.flatnonzero(opens_burst)
        self.burst_follows = self.follows[self.burst_starts]
        self.pause = np.log1p(np.diff(times, prepend=times[0]).clip(0, _DAY) / 600)
        sizes = self.size.clip(10, 300) / 200
        step = sizes + np.roll(sizes, 1) + 0.7 * skipped.clip(0) + 0.5 * self.pause + 2 * self.opens_episode
        self.place = np.where(is_apart, _APART, step.clip(0, 50)).cumsum().astype(np.float32)
        """In hundreds of bytes read, plus something for each silence."""

    def in_bursts(self, values: NDArray[Any], combine: np.ufunc = np.maximum) -> NDArray[Any]:
        return combine.reduceat(values, self.burst_starts, axis=-1)

    def in_episode(self, values: NDArray[Any], combine: np.ufunc = np.maximum) -> NDArray[Any]:
        return combine.reduceat(values, np.flatnonzero(self.opens_episode), axis=-1)[..., self.episode]

    def since(self, present: NDArray[np.bool_]) -> Floats:
        """For each term and row, how far back the term last occurred."""
        latest = np.maximum.accumulate(present * self.place, axis=1)
        distance: Floats = np.minimum(self.place - latest, _APART)
        return distance

    def until(self, present: NDArray[np.bool_]) -> Floats:
        back = (self.place[-1] + _APART - self.place)[::-1]
        distance: Floats = np.minimum(back - np.maximum.accumulate(present[:, ::-1] * back, axis=1), _APART)[:, ::-1]
        return distance


def _previous(values: NDArray[Any], follows: NDArray[np.bool_]) -> NDArray[Any]:
    moved = np.zeros_like(values)
    moved[..., 1:] = values[..., :-1] * follows[1:]
    return moved


def _next(values: NDArray[Any], follows: NDArray[np.bool_]) -> NDArray[Any]:
    moved = np.zeros_like(values)
    moved[..., :-1] = values[..., 1:] * follows[1:]
    return moved


def _fade(distance: Floats, reach: float) -> Floats:
    """Like an exponential decay, and exactly 0 far away."""
    faded: Floats = np.maximum(1 / (1 + distance / np.float32(2 * reach)) ** 2 - np.float32(0.02), 0) / np.float32(0.98)
    return faded


def _of_best(values: NDArray[Any]) -> NDArray[Any]:
    return values / (values.max() or 1)  # type: ignore[no-any-return]


@cache
def _cue_terms() -> tuple[NDArray[np.uint64], NDArray[np.float32]]:
    """Every cue word's term, and which cues each belongs to."""
    listed = [(term_of(word), number) for number, words in enumerate(CUES.values()) for word in words.split()]
    keys, cues = zip(*listed, strict=True)
    return np.array(keys, np.uint64), np.array(cues) == np.arange(len(CUES))[:, None]


class Occurrences:
    """Every term of the candidates, with the parts of messages that ask something counted apart."""

    def __init__(self, rows: Candidates, texts: list[str]) -> None:
        self.count = len(texts)
        self.asking = np.flatnonzero(rows["flags"] & Flag.QUESTION.value)
        self.asked = [" ".join(_ASKED.findall(texts[row])) for row in self.asking.tolist()]
        self.terms = split(texts + self.asked)
        self.packed = np.sort(self.terms.everything())

    def holders(self, keys: NDArray[np.uint64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """For each occurrence of these terms: which of them it is, and the text it is in."""
        starts = self.packed.searchsorted(keys << POSITION_BITS)
        sizes = self.packed.searchsorted(keys << POSITION_BITS | (1 << POSITION_BITS) - 1, "right") - starts
        at = np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)
        return np.arange(len(keys)).repeat(sizes), (self.packed[at] & (1 << POSITION_BITS) - 1).astype(np.intp)

    def counts(self, keys: list[int]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Terms by rows: how often each occurs, and how often within a question."""
        term, text = self.holders(np.array(keys, np.uint64))
        width = self.count + len(self.asked)
        table = np.bincount(term * width + text, minlength=len(keys) * width).reshape(len(keys), width)
        asked = np.zeros((len(keys), self.count), np.intp)
        asked[:, self.asking] = table[:, self.count :]
        return table[:, : self.count], asked

    def adjacent(self, items: list[Found]) -> NDArray[Any]:
        """The weight of each row's terms that follow another of these closely, as in a phrase."""
        total = np.zeros(self.count + len(self.asked))
        items = sorted(items, key=lambda item: item.term.key)
        keys, weights = np.array([item.term.key for item in items], np.uint64), _weights(items)
        for sequence in (self.terms.stems, self.terms.pairs) if items else ():
            terms = sequence >> POSITION_BITS
            at = np.flatnonzero(keys.take(keys.searchsorted(terms), mode="clip") == terms)
            row = (sequence[at] & (1 << POSITION_BITS) - 1).astype(np.intp)
            is_close = (np.diff(at) <= 2) & (np.diff(row) == 0) & (np.diff(terms[at]) != 0)
            weight = weights[keys.searchsorted(terms[at])]
            total += np.bincount(row[1:], is_close * (weight[1:] + weight[:-1]), len(total))
        return np.sqrt(total[: self.count])

    def cues(self) -> NDArray[np.bool_]:
        keys, membership = _cue_terms()
        term, text = self.holders(keys)
        table = np.zeros((len(CUES), self.count + len(self.asked)), np.bool_)
        table[membership.argmax(axis=0)[term], text] = True
        return table[:, : self.count]


def describe(question: Question, found: list[Found], subjects: Subjects, rows: Candidates) -> Signals:
    texts = [text[:_MOST_CHARACTERS] for text in rows.texts]
    layout, occurrences = Layout(rows, texts), Occurrences(rows, texts)
    by_role = {role: [item for item in found if item.term.role is role] for role in Role}
    signals = _term_signals(by_role, occurrences, layout)
    signals |= _people_signals(by_role[Role.NAME], subjects, rows, occurrences, layout)
    signals |= _time_signals(question, rows)
    signals |= _form_signals(question, rows, texts, occurrences, layout)
    lead = np.sum([weight * signals[name] for name, weight in _LEAD.items()], axis=0)
    signals |= _topic_signals(lead, occurrences, layout)
    asked_for = sum(term.share for term in question.terms if term.role is Role.LOOSE)
    signals["terms.loose_asked_for"] = signals.pop("terms.loose_held") / max(asked_for, 1)
    del signals["terms.held"]
    focus = signals["time.days_after"] * np.maximum(signals["people.chat"], signals["people.written_nearby"])
    signals["time.with_person"] = focus
    signals["time.narrow"] = signals["time.days_after"] * min(
        1, 8 * _DAY / max((end - start for start, end in question.periods), default=1)
    )
    signals["terms.adjacent"] = _of_best(occurrences.adjacent(by_role[Role.KEY]))
    signals["episode.promise"] = _of_best(rows["promise"])
    signals["episode.match"] = _of_best(rows["episode_match"])
    return signals


def _weights(items: list[Found], power: float = 1) -> Floats:
    weights = np.array([item.weight for item in items], np.float32) ** power
    return weights / (weights.sum() or 1)


def _term_signals(by_role: dict[Role, list[Found]], occurrences: Occurrences, layout: Layout) -> Signals:
    keys, loose, expansions = by_role[Role.KEY], by_role[Role.LOOSE], by_role[Role.RELATED]
    signals: Signals = {}
    shortness = 1 / (0.6 + 0.4 * layout.size / layout.size.mean().clip(1))
    for name, items in (("", keys), ("loose_", loose)):
        counts, asked = occurrences.counts([item.term.key for item in items])
        present, weights = counts > 0, _weights(items)
        in_burst = layout.in_bursts(present)
        before, after = _previous(in_burst, layout.burst_follows), _next(in_burst, layout.burst_follows)
        asked_before = _previous(layout.in_bursts(asked > 0), layout.burst_follows)
        own, burst = weights @ present, weights @ in_burst
        since = layout.since(present)
        near, far = _fade(since, 2), _fade(since, 12)
        joint = weights @ far
        signals |= {
            f"terms.{name}own": own,
            f"terms.{name}best": _of_best(own),
            f"terms.{name}held": np.array([item.term.share for item in items], np.float32) @ present,
            f"terms.{name}dense": _of_best(weights @ (counts / (counts + np.float32(1.2)))) * shortness,
            f"terms.{name}told": _of_best(own) - (weights @ (present & (counts <= asked))) / (own.max() or 1),
            f"context.{name}burst": _of_best(burst)[layout.burst],
            f"context.{name}before": (weights @ before)[layout.burst] / (burst.max() or 1),
            f"context.{name}asked": (weights @ asked_before)[layout.burst] / (burst.max() or 1),
            f"context.{name}after": (weights @ after)[layout.burst] / (burst.max() or 1),
            f"context.{name}near_best": _of_best(weights @ near),
            f"context.{name}joint": joint,
            f"context.{name}joint_best": _of_best(joint),
            f"context.{name}ahead": _of_best(weights @ _fade(layout.until(present), 3)),
            f"episode.{name}covered": _of_best(weights @ layout.in_episode(present)),
        }
        # Among the candidates, what they all share tells them apart no better than a stop word.
        spread = layout.in_episode(present)[:, layout.opens_episode].sum(axis=1)
        sharp = weights * np.log1p((layout.episode[-1] + 1) / (spread + 0.5)).astype(np.float32) ** 2
        exchange = (in_burst | before)[:, layout.burst]
        signals |= {
            f"terms.{name}sharp": _of_best(sharp @ present),
            f"terms.{name}count": np.log1p(present.sum(axis=0)) / np.log1p(len(items) or 1),
            f"terms.{name}new": (weights @ (present & (_previous(far, ~layout.opens_episode) == 0))) / (own.max() or 1),
            f"context.{name}sharp": _of_best(sharp @ far),
            f"context.{name}exchange": _of_best(weights @ exchange),
            f"context.{name}earlier": _of_best(weights @ _previous(before, layout.burst_follows))[layout.burst],
        }
    sources = list(dict.fromkeys(item.term.source for item in expansions))
    source_weights = {item.term.key: item.weight for item in keys}
    present = occurrences.counts([item.term.key for item in expansions])[0] > 0
    standing_in = np.zeros((len(sources), occurrences.count), np.float32)
    for item, row in zip(expansions, present, strict=True):
        at = sources.index(item.term.source)
        standing_in[at] = np.maximum(standing_in[at], row * min(item.weight, source_weights.get(item.term.source, 99)))
    expanded = standing_in.sum(axis=0) / (sum(source_weights.values()) + 5)
    signals["expansion.own"] = expanded
    signals["expansion.best"] = _of_best(expanded)
    signals["expansion.episode"] = layout.in_episode(standing_in).sum(axis=0) / (sum(source_weights.values()) + 5)
    signals["expansion.before"] = _previous(layout.in_bursts(expanded), layout.burst_follows)[layout.burst]
    dated = by_role[Role.DATE]
    signals["time.written"] = _weights(dated) @ (occurrences.counts([item.term.key for item in dated])[0] > 0)
    return signals


def _people_signals(
    names: list[Found], subjects: Subjects, rows: Candidates, occurrences: Occurrences, layout: Layout
) -> Signals:
    speaker, chat = shares_of(rows["account_id"], subjects.speakers), shares_of(rows["chat_id"], subjects.chats)
    present = occurrences.counts([item.term.key for item in names])[0] > 0
    written = _weights(names) @ present
    at_home = [among(rows["chat_id"], chats) for chats in subjects.homes]
    for item, row in zip(names, present, strict=True):
        row &= ~at_home[item.term.source]
    abroad = _of_best(_weights(names) @ present)
    return {
        "people.speaker": speaker,
        "people.first_speaker": shares_of(rows["account_id"], subjects.first_speakers),
        "people.listener": layout.in_episode(speaker) - speaker,
        "people.chat": chat,
        "people.first_chat": shares_of(rows["chat_id"], subjects.first_chats),
        "people.written": written,
        "people.written_elsewhere": abroad,
        "people.written_nearby": layout.in_episode(abroad),
        "people.exchange": layout.in_episode(speaker) * layout.in_episode(abroad),
    }


def _time_signals(question: Question, rows: Candidates) -> Signals:
    def near(lead: float, lag: float) -> Floats:
        if not question.periods:
            return np.zeros(len(rows), np.float32)
        return nearness(rows["create_time"], question.periods, lead, lag)

    return {"time.within": near(1, 1), "time.days_after": near(_DAY, 7 * _DAY), "time.near": near(15 * _DAY, 40 * _DAY)}


def _form_signals(
    question: Question, rows: Candidates, texts: list[str], occurrences: Occurrences, layout: Layout
) -> Signals:
    cues = dict(zip(CUES, occurrences.cues(), strict=True))
    has_numeral, has_title = (np.array([bool(shape.search(text)) for text in texts]) for shape in (_NUMERAL, _TITLE))
    asked = np.zeros(len(rows), np.float32)
    asked[occurrences.asking] = [len(text.encode(errors="replace")) for text in occurrences.asked]
    told, burst_size = (layout.size - asked).clip(0), layout.in_bursts(layout.size, np.add)[layout.burst]
    first = layout.place[layout.opens_episode][layout.episode]
    signals: Signals = {
        f"form.{name}": cues[name] for name in ("self", "listener", "other", "pointer", "time", "reaction")
    }
    return signals | {
        "form.length": np.log1p(told / 30) / 2,
        "form.longer": np.log((told + 20) / (told.mean() + 20)),
        "form.share_of_burst": layout.size / burst_size.clip(1),
        "form.opens_burst": np.diff(layout.burst, prepend=-1),
        "form.asks": asked / layout.size.clip(1),
        "form.answers": _previous(layout.in_bursts(asked) > 0, layout.burst_follows)[layout.burst],
        "form.late": (layout.pause * layout.follows)[layout.burst_starts][layout.burst] / 3,
        "form.numeral": has_numeral,
        "form.title": has_title,
        "form.early": _fade(layout.place - first, 4)
        * (rows["flags"][layout.opens_episode] & Flag.STARTS_EPISODE.value > 0)[layout.episode],
        "form.alone": 1 / np.sqrt(layout.in_episode(np.diff(layout.burst, prepend=-1), np.add)),
        "intent.when": (cues["time"] | has_numeral) * ("when" in question.intents),
        "intent.where": (cues["place"] | has_title) * ("where" in question.intents),
        "intent.why": cues["cause"] * ("why" in question.intents),
        "intent.number": (cues["number"] | has_numeral) * ("number" in question.intents),
        "intent.who": (cues["other"] | has_title) * ("who" in question.intents),
    }


def _topic_signals(lead: NDArray[Any], occurrences: Occurrences, layout: Layout) -> Signals:
    """From all the words of the candidates: who brings something up, and who resembles the likeliest few."""
    count = occurrences.count
    packed = np.sort(np.concatenate([occurrences.terms.pairs, occurrences.terms.stems]))
    row = (packed & (1 << POSITION_BITS) - 1).astype(np.intp)
    is_kept = (row < count) & (np.diff(packed, prepend=np.uint64(0)) != 0)
    row, opens_term = row[is_kept], np.diff(packed[is_kept] >> POSITION_BITS, prepend=np.uint64(0)) != 0
    term = opens_term.cumsum() - 1
    rarity = (np.log(count / np.bincount(term)).clip(0) / np.log(count + 1))[term] ** 2
    is_first = opens_term | (np.diff(layout.episode[row], prepend=-1) != 0)
    is_echoed = is_first & ~np.roll(is_first, -1)
    mass = np.bincount(row, rarity, count)
    seeds = np.exp(5 * (lead - lead.max()))
    pull = (seeds / seeds.sum() / np.sqrt(mass + 1))[row] * rarity
    likeness = np.bincount(row, np.bincount(term, pull)[term] - pull, count) / np.sqrt(mass + 1)
    return {
        "expansion.feedback": _of_best(likeness),
        "expansion.episode_feedback": _of_best(layout.in_episode(likeness)),
        "form.novel": np.bincount(row, rarity * is_first, count) / (mass.mean() + 1),
        "form.echoed": np.log1p(np.bincount(row, rarity * is_echoed, count)),
        "form.echoes": np.bincount(row, rarity * ~is_first, count) / (mass + 1),
    }
