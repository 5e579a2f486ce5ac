"""Where a request goes, and what to send to whom."""

from functools import cache
from typing import Any
from urllib.parse import urlsplit

from weloom_pipeline.llm.calls import Request, Said
from weloom_pipeline.llm.outcomes import Stop
from weloom_pipeline.settings.embedding import EmbeddingSettings
from weloom_pipeline.settings.model import ModelSettings, Provider, is_nearby, is_real_key

_HOSTS: dict[str, Provider] = {"deepseek.com": "deepseek", "xiaomimimo.com": "mimo", "openai.com": "openai"}
_MODELS: dict[str, Provider] = {"deepseek-v4": "deepseek", "deepseek-flash": "deepseek", "mimo-v": "mimo"}
_OLLAMA_PORT = 11434
_ROUTES = ("/chat/completions", "/responses", "/embeddings")
_OTHER_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
OPTIONAL_FIELDS = (
    "max_completion_tokens", "max_output_tokens", "max_tokens", "reasoning_effort", "reasoning", "response_format",
    "stream_options", "temperature", "thinking", "top_p", "text",
)  # fmt: skip
REASONING_WITH_TOOLS = "reasoning with tools"


class Endpoint:
    """A model at an address, and what this process has learnt that it does not take."""

    def __init__(self, url: str, key: str, model: str, route: str, url_setting: str) -> None:
        self.key = key if is_real_key(key) else ""
        self.model, self.url_setting = model, url_setting
        self.prefix = url_setting.split("_")[0]
        if not (self.key.isascii() and self.key.isprintable()) or " " in self.key:
            raise Stop(f"{self.prefix}_API_KEY holds a space or a character that no key has. Paste it again.")
        try:
            parts = urlsplit(url if "://" in url else f"{'http' if is_nearby(url) else 'https'}://{url}")
            self.hostname, self.port = parts.hostname or "", parts.port
        except ValueError:
            parts, self.hostname = urlsplit(""), ""
        if parts.scheme not in ("http", "https") or not self.hostname:
            raise Stop(f"{url_setting} is not an http or https URL. See .env.example.")
        self.host = parts.netloc.rpartition("@")[2]
        path = parts.path.rstrip("/")
        if not path.endswith(_ROUTES):
            path = (path or ("" if self.hostname.endswith("deepseek.com") else "/v1")) + route
        self.url = parts._replace(path=path).geturl()
        self.is_responses = path.endswith("/responses")
        self.rejected: set[str] = set()
        self.has_tools = True
        self.thinks_untagged = False
        """Whether its text starts with reasoning that only a closing tag marks."""


@cache
def chat_endpoint(ai: ModelSettings) -> Endpoint:
    return Endpoint(ai.api_url, ai.api_key, ai.model, "/chat/completions", "AI_API_URL")


def embedding_endpoint(embedding: EmbeddingSettings) -> Endpoint:
    return Endpoint(embedding.base_url, embedding.api_key, embedding.model, "/embeddings", "EMBEDDING_BASE_URL")


def provider_of(ai: ModelSettings) -> Provider:
    """By the setting, the address, or, behind a relay, the model's name."""
    endpoint = chat_endpoint(ai)
    found: list[Provider | None] = [
        ai.provider,
        *(name for host, name in _HOSTS.items() if f".{endpoint.hostname}".endswith(f".{host}")),
        "ollama" if endpoint.port == _OLLAMA_PORT else None,
        *(name for start, name in _MODELS.items() if ai.model.lower().startswith(start)),
    ]
    return next(filter(None, found), "other")


def request_body(ai: ModelSettings, request: Request, *, stream: bool, cap: int | None = None) -> dict[str, Any]:
    """Only what was set is sent. `cap` replaces the output cap."""
    endpoint, provider = chat_endpoint(ai), provider_of(ai)
    has_switch = provider in ("deepseek", "mimo")
    thinking = ai.thinking or ("disabled" if has_switch and request.is_quick and not ai.reasoning_effort else None)
    effort = "" if provider == "mimo" or (has_switch and thinking == "disabled") else ai.reasoning_effort
    if request.tools and REASONING_WITH_TOOLS in endpoint.rejected:
        effort = "none"
    may_reason = provider == "openai" or (has_switch and thinking != "disabled")
    if cap := cap or ai.max_tokens or (None if may_reason else request.max_tokens):
        cap = min(cap, request.room_in(ai))
    body: dict[str, Any] = {"model": ai.model, "temperature": ai.temperature, "top_p": ai.top_p}
    if endpoint.is_responses:
        body |= _responses_fields(request, cap, effort)
    else:
        body |= _chat_fields(request, provider, endpoint, passes_reasoning=has_switch and thinking != "disabled")
        name = "max_completion_tokens" if provider in ("mimo", "openai") else "max_tokens"
        body[_OTHER_NAME[name] if name in endpoint.rejected else name] = cap
        body["reasoning_effort"] = effort or None
        body["thinking"] = {"type": thinking} if thinking and provider not in ("openai", "ollama") else None
        body["stream_options"] = {"include_usage": True} if stream else None
    body["stream"] = stream or None
    return {name: content for name, content in body.items() if content is not None and name not in endpoint.rejected}


def _chat_fields(request: Request, provider: Provider, endpoint: Endpoint, *, passes_reasoning: bool) -> dict[str, Any]:
    def message(said: Said) -> dict[str, Any]:
        fields: dict[str, Any] = {"role": said.role, "content": said.text}
        if said.call_id:
            fields["tool_call_id"] = said.call_id
        if said.tool_calls:
            fields["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
                for call in said.tool_calls
            ]
        if said.role == "assistant" and passes_reasoning and (request.tools or said.tool_calls):
            fields["reasoning_content"] = said.reasoning
        return fields

    form: dict[str, Any] | None = {"type": "json_object"} if request.wants_json else None
    # llama.cpp enforces a schema but not a bare json_object.
    if request.schema and provider in ("ollama", "other") and "json_schema" not in endpoint.rejected:
        form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": request.schema}}
    tools = [{"type": "function", "function": tool} for tool in request.tools]
    return {"messages": list(map(message, request.messages)), "tools": tools or None, "response_format": form}


def _responses_fields(request: Request, cap: int | None, effort: str) -> dict[str, Any]:
    # Some servers refuse JSON mode unless the input itself says "json"; the instructions do not count.
    items: list[dict[str, Any]] = [{"role": "system", "content": "Answer in json."}] if request.wants_json else []
    for said in request.messages:
        if said.role == "tool":
            items.append({"type": "function_call_output", "call_id": said.call_id, "output": said.text})
        elif said.role != "system" and said.text:
            items.append({"role": said.role, "content": said.text})
        items += [
            {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
            for call in said.tool_calls
        ]
    tools = [
        {"type": "function", "name": t.name, "description": t.description, "parameters": t.parameters, "strict": False}
        for t in request.tools
    ]
    return {
        "instructions": "\n\n".join(said.text for said in request.messages if said.role == "system") or None,
        "input": items,
        # The default would keep private chats on the provider's servers.
        "store": False,
        "max_output_tokens": cap and max(cap, 16),
        "reasoning": {"effort": effort} if effort else None,
        "tools": tools or None,
        "text": {"format": {"type": "json_object"}} if request.wants_json else None,
    }
