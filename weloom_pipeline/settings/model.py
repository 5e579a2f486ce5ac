"""Settings of the language model."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from weloom_pipeline.settings.group import Group

DEFAULT_URL = "https://api.deepseek.com/chat/completions"


class ModelSettings(Group, frozen=True, kw_only=True):
    """The language model. Nothing is sent until you set a key, or the URL of a server on this machine."""

    prefix: ClassVar[str] = "AI_"

    api_url: Annotated[str, Meta(description="A Chat Completions or Responses endpoint.")] = DEFAULT_URL
    model: Annotated[str, Meta(description="The model's name at that endpoint.")] = "deepseek-v4-pro"
    api_key: Annotated[str, Meta(description="The provider's key. A local server needs none.")] = ""
    thinking: Annotated[Literal["enabled", "disabled"] | None, Meta(description="For DeepSeek and MiMo.")] = None
    reasoning_effort: Annotated[str, Meta(description="Such as low or high; sent only when set.")] = ""
    context_tokens: Annotated[int, Meta(ge=2048, description="The window that prompt and answer must fit.")] = 64_000
    max_tokens: Annotated[int, Meta(ge=16, description="The cap on one answer, reasoning included.")] = 8192
    input_price: Annotated[float, Meta(ge=0, description="Price of a million input tokens.")] = 9.0
    output_price: Annotated[float, Meta(ge=0, description="Price of a million output tokens.")] = 27.0

    @property
    def is_configured(self) -> bool:
        from urllib.parse import urlsplit

        has_key = bool(self.api_key) and not self.api_key.startswith("replace-with")
        return has_key or urlsplit(self.api_url).hostname in ("127.0.0.1", "localhost", "::1")
