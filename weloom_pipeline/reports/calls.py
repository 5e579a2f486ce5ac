"""The tree of calls behind a report. Each call's key is known before any is made."""

import hashlib
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weloom_pipeline.reports.grouping import stable_groups
from weloom_pipeline.reports.history import Talk
from weloom_pipeline.reports.material import LINE_TOKENS
from weloom_pipeline.reports.notes import Step
from weloom_pipeline.reports.prompting import WIDEST_CHARACTER, Prompts
from weloom_pipeline.reports.subjects import Subject


@dataclass(frozen=True, slots=True, eq=False)
class Call:
    key: str
    step: Step
    subject: Subject
    place: int
    """Orders it among its siblings: a time within a chat, and a chat's id across chats."""
    round: int = 0
    children: Sequence["Call"] = ()
    message_ids: NDArray[Any] = field(default_factory=lambda: np.empty(0, np.uint32))
    characters: int = 0

    def pending(self, settled: Container[str]) -> Iterator["Call"]:
        """The calls still to make for this one, each after those it needs."""
        if self.key not in settled and (self.children or len(self.message_ids)):
            for child in self.children:
                yield from child.pending(settled)
            yield self


def reading_calls(prompts: Prompts, subject: Subject, talk: Talk) -> list[Call]:
    """One chat in chunks, cut between episodes wherever an episode fits in one."""
    lengths = np.minimum(talk.length, min(prompts.longest_message, 2**16 - 1))
    episode_start = np.maximum.accumulate(np.where(talk.opens_episode, talk.time, talk.time[:1]))
    weights = lengths * WIDEST_CHARACTER + LINE_TOKENS
    return [
        Call(
            _key(prompts, "read", subject.kind, talk.digest(span)), "read", subject, int(talk.time[span.start]),
            message_ids=talk.message_id[span], characters=int(lengths[span].sum()),
        )
        for span in stable_groups([episode_start, talk.time], weights, prompts.chunk_tokens)
    ]  # fmt: skip


def merged(prompts: Prompts, step: Step, subject: Subject, calls: Sequence[Call]) -> Call | None:
    """The top of a tree over these calls. One contact's report still needs a call to become the main report."""
    level, round_number = sorted(calls, key=lambda call: call.place), 0
    while len(level) > 1 or (level and step == "main" and level[0].step != step):
        round_number += 1
        places = np.array([call.place for call in level])
        groups = [level[span] for span in stable_groups([places], np.ones(len(level)), prompts.fan_in)]
        level = [
            group[0] if len(group) == 1 < len(level) else _over(prompts, step, subject, group, round_number)
            for group in groups
        ]
    return level[0] if level else None


def persona_call(prompts: Prompts, subject: Subject, report: Call, samples: NDArray[Any]) -> Call:
    key = _key(prompts, "persona", subject.key, report.key, str(samples.tolist()))
    return Call(key, "persona", subject, 0, 1, [report], samples, 15 * len(samples))


def _over(prompts: Prompts, step: Step, subject: Subject, group: Sequence[Call], round_number: int) -> Call:
    key = _key(prompts, step, *(call.key for call in group))
    return Call(key, step, subject, group[0].place, round_number, group)


def _key(prompts: Prompts, step: Step, *inputs: str) -> str:
    parts = prompts.settings.ai.model, *prompts.hashes[step].values(), *inputs
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:24]
