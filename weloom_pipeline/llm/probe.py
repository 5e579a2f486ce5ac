"""One tiny call, to tell the user whether their model settings work."""

import time

from msgspec.structs import replace

from weloom_pipeline.llm.calls import Request, Said
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.llm.providers import chat_endpoint
from weloom_pipeline.settings import Settings

_PATIENCE_SECONDS = 90


def probe(settings: Settings) -> str:
    """Sends no chat text. A `ModelError` explains a failure."""
    ai = replace(settings.ai, max_retries=0, timeout_seconds=min(settings.ai.timeout_seconds, _PATIENCE_SECONDS))
    client, began = ModelClient(replace(settings, ai=ai)), time.perf_counter()
    client.complete(Request(messages=[Said("user", "Reply with the one word: OK")], max_tokens=64, is_quick=True))
    endpoint, usage = chat_endpoint(ai), client.usage
    api = "Responses" if endpoint.is_responses else "Chat Completions"
    dropped = f" It does not take {', '.join(sorted(endpoint.rejected))}." if endpoint.rejected else ""
    return (
        f"{ai.model} at {endpoint.host} answered over {api} in {time.perf_counter() - began:.1f} s "
        f"({usage.input_tokens} tokens in, {usage.output_tokens} out).{dropped}"
    )
