"""The one model client: what to try again, what to change first, and when to give up."""

import re
import threading
from collections.abc import Callable, Collection, Generator, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, Self, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from tenacity import RetryCallState, Retrying, wait_exponential_jitter

from weloom_pipeline.llm import outcomes
from weloom_pipeline.llm.cache import AnswerCache
from weloom_pipeline.llm.calls import Answer, Request, Retraction, Said, Usage
from weloom_pipeline.llm.embeddings import batches, embedding_body, read_vectors
from weloom_pipeline.llm.pacing import Gate, Pace
from weloom_pipeline.llm.providers import Endpoint, chat_endpoint, embedding_endpoint, provider_of, request_body
from weloom_pipeline.llm.reading import Reading
from weloom_pipeline.llm.transport import post
from weloom_pipeline.settings import Settings

Shape = TypeVar("Shape")
Event = str | Retraction | Answer

_RETRIES_WHILE_WAITED_ON = 2
_REWORDINGS = 2
_FAILURES_IN_A_ROW, _FIRST_REJECTIONS = 5, 3
_LONGEST_BACKOFF = 30


class ModelClient:
    """One run's calls, from any number of threads. Without a `pace` it serves someone who is waiting."""

    def __init__(self, settings: Settings, pace: Pace | None = None) -> None:
        self.settings, self.cache = settings, AnswerCache(settings)
        self.usage = Usage()
        """What this client has paid for, discarded answers included."""
        self.notices: set[str] = set()
        """Why prompts had to be split: each names a setting that would avoid it."""
        self._gate = Gate(pace or Pace())
        self._retries = settings.ai.max_retries if pace else min(settings.ai.max_retries, _RETRIES_WHILE_WAITED_ON)
        self._lock = threading.Lock()
        self._stop: outcomes.Stop | None = None
        self._failures_in_a_row = 0
        self._firsts: dict[Hashable, bool | None] = {}
        """The first few things asked about, and whether each was rejected; None until a call about it ends."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def cancel(self) -> None:
        """From any thread: every call in flight or still to come raises `Cancelled`."""
        self._gate.cancel()

    @property
    def has_tools(self) -> bool:
        """False once the model has shown that it cannot call tools."""
        return chat_endpoint(self.settings.ai).has_tools

    def complete(
        self, request: Request, chats: Collection[int] | None = None, verify: Callable[[str], object] = len
    ) -> Answer:
        """With `chats`, the ids that the prompt was drawn from, the answer is cached until one is forgotten.

        `verify` raises `Unusable` at an answer that should be asked for again, or `Refused`.
        """
        if chats is not None and (saved := self.cache.get(request, chats)):
            with suppress(outcomes.Unusable):
                verify(saved.text)
                return saved
        *_, answer = self._converse(request, verify, frozenset(chats) if chats else object(), stream=False)
        assert isinstance(answer, Answer)
        if chats is not None:
            self.cache.put(request, answer, chats)
        return answer

    def complete_json(self, request: Request, shape: type[Shape], chats: Collection[int] | None = None) -> Shape:
        request = replace(request, wants_json=True, schema=schema_of(shape))
        return parse_json(self.complete(request, chats, lambda text: parse_json(text, shape)).text, shape)

    def stream(self, request: Request) -> Generator[Event, None, None]:
        """Pieces of text as they come, then the `Answer`. Closing the generator ends the call."""
        return self._converse(request, len, object(), stream=True)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row a text, from the endpoint of the `EMBEDDING_` settings."""
        endpoint = embedding_endpoint(self.settings.embedding)
        parts = [self._embed(endpoint, batch) for batch in batches(texts)]
        return np.concatenate(parts) if parts else np.zeros((0, 0), np.float32)

    def _embed(self, endpoint: Endpoint, texts: list[str]) -> NDArray[np.float32]:
        body = embedding_body(self.settings.embedding, texts)
        try:
            with self._judged(endpoint.url):
                for attempt in self._retrying(lambda failure: False):
                    with attempt, self._call(endpoint, body) as lines:
                        vectors, usage = read_vectors(endpoint, b"".join(lines), len(texts))
                        self._count(usage)
        except (outcomes.Split, outcomes.Rejected):
            # Providers differ in how many inputs they take, and in how they say so.
            if len(texts) == 1:
                raise
            half = len(texts) // 2
            return np.concatenate([self._embed(endpoint, texts[:half]), self._embed(endpoint, texts[half:])])
        return vectors

    def _converse(
        self, request: Request, verify: Callable[[str], object], about: Hashable, *, stream: bool
    ) -> Generator[Event, None, None]:
        ai = self.settings.ai
        if not ai.is_configured:
            raise outcomes.NotConfigured
        endpoint, remedies = chat_endpoint(ai), _Remedies(self.settings, request)
        with self._judged(about):
            for attempt in self._retrying(remedies.apply):
                if remedies.retraction:
                    yield remedies.retraction
                    remedies.retraction = None
                body = request_body(remedies.ai, remedies.request, stream=stream, cap=remedies.cap)
                reading = Reading(endpoint, request, body, is_ollama=provider_of(ai) == "ollama")
                pieces = self._read(endpoint, body, reading, verify)
                with closing(pieces):
                    # The attempt takes any exception for its own, so nothing is yielded from inside it.
                    while True:
                        event = None
                        with attempt:
                            event = next(pieces)
                        if event is None or isinstance(event, Answer):
                            break
                        yield event
                if event is None and reading.shown and (outcome := attempt.retry_state.outcome):
                    remedies.retraction = Retraction(str(outcome.exception()))
        assert isinstance(event, Answer)
        yield event

    def _read(
        self, endpoint: Endpoint, body: dict[str, Any], reading: Reading, verify: Callable[[str], object]
    ) -> Generator[Event, None, None]:
        try:
            with self._call(endpoint, body) as lines:
                for line in lines:
                    reading.take(line)
                    if "stream" in body:
                        yield from reading.news()
            reading.end()
        finally:
            self._count(reading.usage)
        answer = reading.answer()
        verify(answer.text)
        yield from reading.news(answer.text)
        yield answer

    @contextmanager
    def _call(self, endpoint: Endpoint, body: dict[str, Any]) -> Iterator[Iterator[bytes]]:
        self._check_stop()
        with self._gate.admitted() as on_sent:
            self._check_stop()
            try:
                seconds = self.settings.ai.timeout_seconds
                with closing(post(endpoint, body, seconds, self._gate.check, on_sent)) as lines:
                    yield lines
            except outcomes.Throttled as throttled:
                self._gate.slow_down(throttled.seconds or self.settings.ai.retry_seconds)
                raise
            except outcomes.Stop as stop:
                # Noted before the slot is free, so that no waiting call goes out.
                self._stop = self._stop or stop
                raise
        self._gate.speed_up()

    def _check_stop(self) -> None:
        if self._stop:
            raise self._stop

    def _retrying(self, remedy: Callable[[BaseException], bool]) -> Retrying:
        """Passing failures are sent again after a wait; the others at once, if `remedy` changed something."""
        first = self.settings.ai.retry_seconds
        backoff, retries = wait_exponential_jitter(multiplier=first, max=_LONGEST_BACKOFF, jitter=first), 0

        def should_retry(state: RetryCallState) -> bool:
            nonlocal retries
            failure = state.outcome.exception() if state.outcome else None
            if isinstance(failure, outcomes.Passing):
                retries += 1
                return retries <= self._retries
            return failure is not None and remedy(failure)

        def wait(state: RetryCallState) -> float:
            return backoff(state) if state.outcome and isinstance(state.outcome.exception(), outcomes.Passing) else 0

        return Retrying(retry=should_retry, wait=wait, sleep=self._gate.sleep)

    @contextmanager
    def _judged(self, about: Hashable) -> Iterator[None]:
        """Turn a run of failed calls into a stop. Rejections about one chat count once: the chat may be the cause."""
        with self._lock:
            if len(self._firsts) < _FIRST_REJECTIONS:
                self._firsts.setdefault(about)
        try:
            yield
        except (outcomes.Passing, outcomes.Rejected) as failure:
            with self._lock:
                if isinstance(failure, outcomes.Passing):
                    self._failures_in_a_row += 1
                elif self._firsts.get(about, False) is None:
                    self._firsts[about] = True
                rejections = sum(map(bool, self._firsts.values()))
                if self._failures_in_a_row >= _FAILURES_IN_A_ROW or rejections >= _FIRST_REJECTIONS:
                    count = max(self._failures_in_a_row, rejections)
                    self._stop = self._stop or outcomes.Stop(f"{count} calls in a row failed. {failure}")
            self._check_stop()
            raise
        except outcomes.Split as failure:
            if not isinstance(failure, outcomes.Refused):
                self.notices.add(str(failure))
            raise
        with self._lock:
            self._failures_in_a_row = 0
            if about in self._firsts:
                self._firsts[about] = False

    def _count(self, usage: Usage) -> None:
        with self._lock:
            self.usage += usage


class _Remedies:
    """One request, as it is changed to get round the failures it meets."""

    def __init__(self, settings: Settings, request: Request) -> None:
        self.ai, self.request = settings.ai, request
        self.cap: int | None = None
        self.retraction: Retraction | None = None
        self._endpoint = chat_endpoint(settings.ai)
        self._fields: set[str] = set()
        self._rewordings = 0

    def apply(self, failure: BaseException) -> bool:
        """Whether there was anything left to change."""
        if isinstance(failure, outcomes.NoTools):
            self._endpoint.has_tools = False
        elif isinstance(failure, outcomes.BadField) and failure.field not in self._fields:
            self._fields.add(failure.field)
            self._endpoint.rejected.add(failure.field)
            return True
        elif isinstance(failure, outcomes.CutOff) and self.cap is None:
            used = max(failure.output_tokens, self.ai.max_tokens or self.request.max_tokens or 0)
            larger = max(2 * used, self.ai.answer_tokens if failure.was_thinking else 0)
            self.cap = min(larger, self.request.room_in(self.ai))
            return self.cap > used
        elif isinstance(failure, outcomes.Unusable) and self._rewordings < _REWORDINGS:
            self._rewordings += 1
            self.request = _reworded(self.request)
            return True
        return False


def _reworded(request: Request) -> Request:
    wanted = "one valid JSON object of the form asked for, and nothing else" if request.wants_json else "plain text"
    reminder = f"Your answer must not be empty: answer with {wanted}, in the language asked for."
    first, *rest = request.messages
    if first.role == "system":
        return replace(request, messages=[Said("system", f"{first.text}\n{reminder}"), *rest])
    return replace(request, messages=[Said("system", reminder), first, *rest])


def schema_of(shape: type) -> dict[str, Any]:
    """A type's JSON Schema with the object itself at the top, as providers want it."""
    schema = msgspec.json.schema(shape)
    if "$ref" not in schema:
        return schema
    others = schema["$defs"]
    top: dict[str, Any] = others.pop(schema["$ref"].rpartition("/")[2])
    return top | {"$defs": others} if others else top


def parse_json(text: str, shape: type[Shape]) -> Shape:
    """The value in a model's answer, which may sit in a code block or prose and have trailing commas."""
    found = re.search(r"\{.*\}", text, re.DOTALL)
    inner = found[0] if found else text
    for candidate in (text, inner, re.sub(r",(?=\s*[}\]])", "", inner)):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(candidate, type=shape, strict=False)
    raise outcomes.Unusable("The model did not answer with the JSON that was asked for.")
