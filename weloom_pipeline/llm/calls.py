"""What a model call takes and gives, whoever the provider is."""

import operator
from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from weloom_pipeline.settings.model import ModelSettings
from weloom_pipeline.text.tokens import estimate_tokens

TRUSTED_SHARE = 0.85
"""Of a window, how much to fill by an estimate, since tokenizers differ from it."""


class Tool(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""


class Said(Struct, frozen=True, omit_defaults=True):
    """One message of a prompt."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    """On a tool's result: the call it answers."""
    reasoning: str = ""

    @property
    def tokens(self) -> float:
        return 4 + estimate_tokens(self.text + self.reasoning + "".join(c.name + c.arguments for c in self.tool_calls))


class Request(Struct, frozen=True, kw_only=True):
    messages: Sequence[Said]
    max_tokens: int | None = None
    """Enough for the visible answer. It is not sent to a model that may spend it on reasoning."""
    tools: Sequence[Tool] = ()
    wants_json: bool = False
    schema: dict[str, Any] | None = None
    """For the servers that can hold a JSON answer to it."""
    is_quick: bool = False
    """Someone is waiting: no thinking, unless the user's settings ask for it."""

    @classmethod
    def of(cls, system: str, user: str, max_tokens: int | None = None) -> "Request":
        return cls(messages=[Said("system", system), Said("user", user)], max_tokens=max_tokens)

    @property
    def tokens(self) -> int:
        """An estimate of the input."""
        tools = estimate_tokens(msgspec.json.encode(self.tools).decode()) if self.tools else 0
        return round(tools + sum(message.tokens for message in self.messages))

    def room_in(self, ai: ModelSettings) -> int:
        """The largest cap on the answer: some providers count the cap itself toward the window."""
        return max(ai.context_tokens - round(self.tokens / TRUSTED_SHARE), ai.answer_tokens)


class Usage(Struct, frozen=True):
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    """The part of the input that came from the provider's prefix cache."""
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(operator.add, astuple(self), astuple(other)))

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(*map(operator.sub, astuple(self), astuple(other)))

    def cost(self, prices: ModelSettings) -> float:
        return prices.cost(self.input_tokens, self.output_tokens, self.cached_tokens)


class Answer(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A complete answer: never empty, refused or cut off."""

    text: str
    model: str
    usage: Usage
    """What it cost when it was first given."""
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    is_cached: bool = False

    @property
    def said(self) -> Said:
        return Said("assistant", self.text, self.tool_calls, reasoning=self.reasoning)


class Retraction(Struct, frozen=True):
    """In a stream: the text so far is not part of the answer, which starts again if the reader goes on."""

    reason: str
