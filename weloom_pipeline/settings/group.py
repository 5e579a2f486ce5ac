"""What the groups of settings share."""

from typing import ClassVar

from msgspec import Struct


class Group(Struct, frozen=True, kw_only=True):
    """Settings under one prefix. Each field carries a `Meta` whose description goes into `.env.example`."""

    prefix: ClassVar[str]

    def __repr__(self) -> str:
        # Groups hold keys, and a repr ends up in logs and tracebacks.
        return f"<{type(self).__name__}>"
