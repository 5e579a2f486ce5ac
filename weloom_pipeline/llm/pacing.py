"""Concurrency, calls a minute and jitter, held across all the threads of a run."""

import math
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from weloom_pipeline.llm.outcomes import Cancelled

TICK = 0.1
"""No wait is longer than this, so that Ctrl-C gets through on Windows too."""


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
        self._bucket = None
        if pace.rpm:
            from pyrate_limiter import InMemoryBucket, Rate

            self._bucket = InMemoryBucket([Rate(1, math.ceil(60_000 / pace.rpm))])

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
    def admitted(self) -> Iterator[None]:
        self.sleep(random.uniform(0, self._pace.jitter))
        with self._changed:
            while self._in_flight >= int(self._allowed):
                self._changed.wait(TICK)
                self.check()
            self._in_flight += 1
        try:
            with self._next_in_line:
                while (wait := self._resume_at - time.monotonic()) > 0 or (wait := self._take_permit()):
                    self.sleep(wait)
            self.check()
            yield
        finally:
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

    def _take_permit(self) -> float:
        """Zero if a call may start now, or else the seconds to wait."""
        if self._bucket is None:
            return 0
        from pyrate_limiter import RateItem

        call = RateItem("call", time.monotonic_ns() // 1_000_000)
        self._bucket.leak(call.timestamp)
        if self._bucket.put(call):
            return 0
        wait = self._bucket.waiting(call)
        assert isinstance(wait, int)
        return max(wait, 1) / 1000
