"""The stopwatch that every benchmark uses."""

import time


def timed(action, *args, **options):
    """Milliseconds that one call takes."""
    began = time.perf_counter()
    action(*args, **options)
    return 1000 * (time.perf_counter() - began)


class Timings(dict):
    def time(self, label, action, *args):
        self[label] = timed(action, *args)
