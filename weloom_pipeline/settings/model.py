"""Settings of the language model."""

from ipaddress import ip_address
from typing import Annotated, ClassVar, Literal
from urllib.parse import urlsplit

from msgspec import Meta

from weloom_pipeline.settings.group import Group

DEFAULT_URL = "https://api.deepseek.com/chat/completions"
Provider = Literal["deepseek", "mimo", "openai", "ollama", "other"]


class ModelSettings(Group, frozen=True, kw_only=True):
    """The language model. Nothing is sent until you set a key, or the URL of a server of your own."""

    prefix: ClassVar[str] = "AI_"

    api_url: Annotated[str, Meta(description="A Chat Completions or Responses endpoint.")] = DEFAULT_URL
    model: Annotated[str, Meta(description="The model's name at that endpoint.")] = "deepseek-v4-pro"
    api_key: Annotated[str, Meta(description="The provider's key. A local server needs none.")] = ""
    provider: Annotated[Provider | None, Meta(description="Whose dialect to speak; empty goes by the URL.")] = None
    thinking: Annotated[Literal["enabled", "disabled"] | None, Meta(description="For DeepSeek and MiMo.")] = None
    reasoning_effort: Annotated[str, Meta(description="Such as low or high; sent only when set.")] = ""
    temperature: Annotated[Annotated[float, Meta(ge=0, le=2)] | None, Meta(description="Sent only when set.")] = None
    top_p: Annotated[Annotated[float, Meta(gt=0, le=1)] | None, Meta(description="Sent only when set.")] = None
    context_tokens: Annotated[int, Meta(ge=2048, description="The window that prompt and answer must fit.")] = 64_000
    max_tokens: Annotated[
        Annotated[int, Meta(ge=16)] | None, Meta(description="The cap on one answer, reasoning included.")
    ] = None
    timeout_seconds: Annotated[float, Meta(gt=0, description="The longest that one call may take.")] = 660
    max_retries: Annotated[int, Meta(ge=0, le=20, description="Further tries after a passing failure.")] = 6
    retry_seconds: Annotated[float, Meta(ge=0, description="The first wait before a retry; it doubles.")] = 0.5
    input_price: Annotated[float, Meta(ge=0, description="Price of a million input tokens.")] = 9.0
    cached_input_price: Annotated[float, Meta(ge=0, description="The same, from the provider's prefix cache.")] = 0.3
    output_price: Annotated[float, Meta(ge=0, description="Price of a million output tokens.")] = 27.0
    currency: Annotated[str, Meta(description="The sign shown before a price.")] = "¥"

    @property
    def is_configured(self) -> bool:
        return is_real_key(self.api_key) or is_nearby(self.api_url)

    @property
    def answer_tokens(self) -> int:
        """The part of the window that a prompt must leave free."""
        return min(self.max_tokens or min(8192, self.context_tokens // 4), self.context_tokens // 2)

    def cost(self, input_tokens: float, output_tokens: float, cached_tokens: float = 0) -> float:
        cached = cached_tokens * min(self.cached_input_price, self.input_price)
        return ((input_tokens - cached_tokens) * self.input_price + cached + output_tokens * self.output_price) / 1e6


def is_real_key(key: str) -> bool:
    return bool(key) and not key.startswith("replace-with")


def is_nearby(url: str) -> bool:
    """Whether a URL names this machine or a private network, which need neither key nor proxy."""
    try:
        host = urlsplit(url if "://" in url else f"//{url}").hostname or ""
        return host == "localhost" or ip_address(host).is_private
    except ValueError:
        return False
