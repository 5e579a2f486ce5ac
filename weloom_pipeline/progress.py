"""How long work tells a front how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, the units finished, and the units in all."""


def silent(task: str, done: int, total: int) -> None:
    """The progress of work that nobody is watching."""
