"""One reply: look things up, let the model ask for more, and stream its text as bubbles."""

import time
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.llm.calls import Answer, Request, Retraction, Said, ToolCall
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.llm.outcomes import CutOff, Passing, Refused, Skip, Split, Unusable
from weloom_pipeline.store.people import accounts_of
from weloom_pipeline.text.tokens import estimate_tokens
from weloom_pipeline.twin.evidence import Finding, Lookup, clipped, is_small_talk
from weloom_pipeline.twin.persona import Persona
from weloom_pipeline.twin.prompting import Prompt, budget_of
from weloom_pipeline.twin.records import Bubble, History, Reply, Trace
from weloom_pipeline.twin.style import Bubbler, plan_reply
from weloom_pipeline.twin.tools import TOOLS, run_tool

Shown = Bubble | Retraction

_FIRST_SHARE = 0.65
"""Of what is left of the budget, while tools may still add more."""
_SMALLEST_FOR_TOOLS, _SMALLEST_RESULT, _CALLS_A_ROUND = 2500, 200, 4
_SHRINKING = (1, 0.4, 0)
"""Shares of the budget, tried in turn when the provider refuses a prompt or finds it too long."""
_ANSWER_TOKENS = 600


def warm_up(persona: Persona) -> None:
    """Load and compile what a first reply would, while the user is still typing."""
    words, reply = f"{persona.name} 去年 last year", Reply(trace=Trace())
    lookup = Lookup(persona, reply.trace)
    findings = lookup.samples(words) + lookup.messages(words) + lookup.reports(words)
    plan = plan_reply(persona.voice, lookup.turns, words)
    Prompt(persona, reply).open(words, History(), plan, findings, budget_of(persona.settings), has_tools=False)


class Replier:
    """Iterate over `bubbles()` once. `reply` then holds what was said, also after a failure part-way."""

    def __init__(
        self,
        persona: Persona,
        client: ModelClient,
        text: str,
        history: History,
        *,
        cache_under: Collection[int] | None = None,
    ) -> None:
        """`text` is already masked. With `cache_under`, chat ids, answers are cached."""
        self.reply = Reply(trace=Trace(), is_complete=False, accounts=accounts_of(persona.db, persona.person_id))
        self._persona, self._client, self._text, self._history = persona, client, text, history
        self._cache_under, self._trace = cache_under, self.reply.trace
        self._lookup = Lookup(persona, self._trace)
        self._findings: list[Finding] = []
        self._has_looked_further = False
        self._began = time.perf_counter()

    def bubbles(self, began: float | None = None) -> Generator[Shown, None, None]:
        """`began` is when the caller started on this message, by `time.perf_counter`."""
        self._began = began or self._began
        try:
            self._findings = self._lookup.samples(self._text)
            if self._persona.settings.ai.is_configured:
                yield from self._from_model()
            else:
                self._from_archive()
            self.reply.is_complete = True
        finally:
            self.reply.seen_messages |= self._lookup.prompt_ids
            self._trace.total_ms = self._elapsed()
            self._trace.local_ms = self._trace.local_ms or self._trace.total_ms
            self._trace.cost = self._trace.usage.cost(self._persona.settings.ai)

    def _from_archive(self) -> None:
        self.reply.source, self.reply.real_replies = "archive", self._lookup.closest(self._text)
        self.reply.evidence = [number for real in self.reply.real_replies for number in real.message_ids]
        self.reply.seen_messages = set(self.reply.evidence)

    def _from_model(self) -> Iterator[Shown]:
        persona, turns, budget = self._persona, self._history.turns, budget_of(self._persona.settings)
        recent = [bubble for _, bubbles in turns[-2:] for bubble in bubbles]
        self._plan = plan_reply(persona.voice, self._lookup.turns, f"{len(turns)} {self._text}", recent)
        self._trace.plan = self._plan
        rounds = (
            persona.settings.chat.max_tool_rounds if self._client.has_tools and budget >= _SMALLEST_FOR_TOOLS else 0
        )
        if is_small_talk(self._text, [persona.name]):
            rounds, self._has_looked_further = 0, True
            self._trace.notes.append("Small talk: no search and no tools.")
        else:
            self._findings += self._lookup.first_round(self._text, self._history)
        if rounds:
            try:
                if (yield from self._with_tools(rounds, budget)):
                    return
            except (Skip, Split) as failure:
                if self.reply.bubbles and isinstance(failure, Passing | CutOff):
                    raise
                yield from self._retracted(str(failure))
                self._trace.notes.append(f"Local retrieval took over from tools. {failure}")
        self._look_further()
        for share in _SHRINKING:
            try:
                yield from self._ask(self._open(budget * share, has_tools=False).messages, has_tools=False)
                return
            except Split as failure:
                yield from self._retracted(str(failure))
                if not share or isinstance(failure, CutOff):
                    raise
                cause = "refused the prompt" if isinstance(failure, Refused) else "found the prompt too long"
                self._trace.notes.append(f"The provider {cause}, so it was sent again with less evidence.")

    def _with_tools(self, rounds: int, budget: int) -> Generator[Shown, None, bool]:
        """Whether the model came to a reply within its rounds and the budget."""
        spare = budget - estimate_tokens(self._text)
        first_budget = budget - (1 - _FIRST_SHARE) * spare - Request(messages=[], tools=TOOLS).tokens
        prompt = self._open(first_budget, has_tools=True)
        for left in range(rounds, -1, -1):
            answer = yield from self._ask(prompt.messages, has_tools=left > 0)
            if not (answer and answer.tool_calls):
                return True
            calls = answer.tool_calls[:_CALLS_A_ROUND]
            prompt.messages.append(Said("assistant", answer.text, calls, reasoning=answer.reasoning))
            results = [(call, *self._run(call)) for call in calls]
            room = budget - Request(messages=prompt.messages, tools=TOOLS).tokens
            if room < _SMALLEST_RESULT * len(calls):
                self._trace.notes.append("The budget left no room for tool results, so the prompt was built afresh.")
                return False
            prompt.add_results(results, self._plan, room * (_FIRST_SHARE if left > 1 else 1))
        return False

    def _run(self, call: ToolCall) -> tuple[list[Finding], str]:
        """What a call found, or what was wrong with it and what the local rounds found instead."""
        self._lookup.by = "model"
        try:
            findings = run_tool(call, self._lookup, self._persona)
        except WeLoomError as error:
            self._trace.notes.append(f"The tool call {clipped(call.name, 40)} failed, so local retrieval took over.")
            return self._look_further(), "There is no such message." if isinstance(error, NotFound) else str(error)[:99]
        finally:
            self._lookup.by = "local"
        self._findings[:0] = findings
        return findings, ""

    def _look_further(self) -> list[Finding]:
        if self._has_looked_further:
            return []
        self._has_looked_further, self._lookup.by = True, "local"
        further = self._lookup.further_rounds(self._text, self._findings)
        # After the best of the first round, and before its tail.
        middle = sum(finding.kind == "sample" for finding in self._findings) + 6
        self._findings[middle:middle] = further
        return further

    def _open(self, budget: float, *, has_tools: bool) -> Prompt:
        self.reply.evidence = []
        prompt = Prompt(self._persona, self.reply)
        prompt.open(self._text, self._history, self._plan, self._findings, budget, has_tools=has_tools)
        return prompt

    def _ask(self, messages: Sequence[Said], *, has_tools: bool) -> Generator[Shown, None, Answer | None]:
        """One call. None where the reply ran so long that it was ended here."""
        request = Request(messages=messages, tools=TOOLS if has_tools else (), max_tokens=_ANSWER_TOKENS, is_quick=True)
        self._trace.local_ms = self._trace.local_ms or self._elapsed()
        bubbler, earlier, answer = self._bubbler(), len(self.reply.bubbles), None
        paid = self._client.usage
        try:
            with closing(self._events(request)) as events:
                for event in events:
                    if isinstance(event, Retraction):
                        bubbler = self._bubbler()
                        if self.reply.bubbles[earlier:]:
                            yield from self._retracted(event.reason)
                            earlier = 0
                    elif isinstance(event, str):
                        yield from self._shown(bubbler.feed(event))
                        if bubbler.is_full:
                            self._trace.notes.append("The model wrote on past this person's reply, so it was ended.")
                            text, model = "\n".join(self.reply.bubbles[earlier:]), self._persona.settings.ai.model
                            self._save(request, Answer(text=text, model=model, usage=self._client.usage - paid))
                            return None
                    else:
                        self._save(request, answer := event)
        finally:
            self._trace.usage += self._client.usage - paid
        if not (answer and answer.tool_calls):
            yield from self._shown(bubbler.flush())
            if not self.reply.bubbles:
                raise Unusable("The model's answer held nothing that could be sent as a message. Try again.")
        return answer

    def _bubbler(self) -> Bubbler:
        return Bubbler(self._plan, self._persona.name, self._persona.listener)

    def _events(self, request: Request) -> Generator[str | Retraction | Answer, None, None]:
        if self._cache_under is not None and (saved := self._client.cache.get(request, self._cache_under)):
            yield from (saved.text, saved)
        else:
            yield from self._client.stream(request)

    def _save(self, request: Request, answer: Answer) -> None:
        if self._cache_under is not None and not answer.is_cached:
            self._client.cache.put(request, answer, self._cache_under)

    def _shown(self, texts: Iterator[str]) -> Iterator[Bubble]:
        for text in texts:
            self.reply.bubbles.append(text)
            yield Bubble(text)

    def _retracted(self, reason: str) -> Iterator[Retraction]:
        if self.reply.bubbles:
            self.reply.bubbles = []
            yield Retraction(reason)

    def _elapsed(self) -> float:
        return round(1000 * (time.perf_counter() - self._began), 1)
