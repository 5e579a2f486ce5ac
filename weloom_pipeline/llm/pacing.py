"""Concurrency, calls a minute and jitter, held across all the threads of a run."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct

from weloom_pipeline.llm.outcomes import Cancelled

TICK = 0.1
"""No wait is longer than this, so that Ctrl-C gets through on Windows too."""
_LONGEST_HOLD = 6
"""In intervals: how long a call that is still connecting keeps the next one waiting."""


class Pace(Struct, frozen=True):
    concurrency: int = 4
    rpm: int | None = None
    """Calls a minute, retries included, evenly spaced."""
    jitter: float = 0
    """The longest random wait before a call, in seconds."""


class Gate:
    """What every call passes. A throttled call halves the calls in flight; good answers win them back."""

    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._cancelled = threading.Event()
        self._changed = threading.Condition()
        self._next_in_line = threading.Lock()
        self._allowed, self._in_flight, self._resume_at = float(pace.concurrency), 0, 0.0
        self._interval = 60 / pace.rpm if pace.rpm else 0
        self._next_at, self._latest = 0.0, object()

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and not self._cancelled.wait(min(left, TICK)):
            pass
        self.check()

    @contextmanager
    def admitted(self) -> Iterator[Callable[[], None]]:
        """Yields what to call once the request has gone out, from any thread.

        The interval counts from then. Counted from admission, a call that is slow to connect, as the first always
        is, would reach the provider together with the next.
        """
        has_left = False

        def leave() -> None:
            nonlocal has_left
            with self._changed:
                if not has_left:
                    has_left, next_at = True, time.monotonic() + self._interval
                    self._next_at = next_at if self._latest is leave else max(self._next_at, next_at)

        self.sleep(random.uniform(0, self._pace.jitter))
        with self._changed:
            while self._in_flight >= int(self._allowed):
                self._changed.wait(TICK)
                self.check()
            self._in_flight += 1
        try:
            with self._next_in_line:
                while (wait := max(self._resume_at, self._next_at) - time.monotonic()) > 0:
                    self.sleep(min(wait, self._interval or TICK, TICK))
                with self._changed:
                    self._next_at, self._latest = time.monotonic() + _LONGEST_HOLD * self._interval, leave
            self.check()
            yield leave
        finally:
            leave()
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def slow_down(self, seconds: float) -> None:
        with self._changed:
            now = time.monotonic()
            # Calls throttled together are one signal.
            if now >= self._resume_at:
                self._allowed = max(1, self._allowed / 2)
            self._resume_at = max(self._resume_at, now + seconds)

    def speed_up(self) -> None:
        with self._changed:
            self._allowed = min(self._pace.concurrency, self._allowed + 0.25)
