"""Read a provider's error: what it means for the caller, in words that are safe to show and log."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec

from weloom_pipeline.llm import outcomes
from weloom_pipeline.llm.providers import OPTIONAL_FIELDS, REASONING_WITH_TOOLS, Endpoint
from weloom_pipeline.text.secrets import mask

LONGEST_PAUSE = 120
_KEY_STRETCH = 8
_STOPS = {
    401: "The key was not accepted. Check {prefix}_API_KEY.",
    402: "The account is out of credit. Top it up and run this again.",
    403: "The key is blocked, or not allowed this model or region. Check the account.",
    404: "There is no such model or address. Check {prefix}_MODEL and {url}.",
    405: "That address takes no model calls. Check {url}.",
    501: "The server does not offer this. Check {url} and how the server was started.",
}
_NO_CREDIT = re.compile(r"insufficient_quota|credit_balance_exhausted|_spend_limit_exceeded|_usage_limit_exceeded")
_REFUSAL = re.compile(r"content exists risk|content_filter|content_policy|data_inspection_failed|considered high risk")
_OVERFLOW = re.compile(
    r"maximum context length|context_length_exceeded|exceed_context_size_error|longer than the context length"
    r"|exceeds the (available )?context|(prompt|input) is too (long|large)"
)
_TOOLS_OFF = re.compile(r"enable-auto-tool-choice|--jinja|(not support|unsupported).{0,30}tool|tool.{0,40}not support")


def failure_of(
    endpoint: Endpoint, sent: Mapping[str, Any], status: int, content: bytes, headers: Mapping[str, str]
) -> outcomes.ModelError:
    """The first rule that matches wins. `status` is 200 for an error inside a stream."""
    error = _error_object(content)
    message, code = str(error.get("message") or ""), str(error.get("code") or "")
    signs = f"{message} {error.get('type')} {code}".lower()
    if status == 200 and len(code) == 3 and code.isdecimal():
        status = int(code)
    detail = _shown(message, endpoint, sent)
    said = f"{endpoint.host} answered {status}{f' ({detail})' if detail else ''}."
    if status in _STOPS or 300 <= status < 400:
        advice = _STOPS.get(status, _STOPS[405]).format(prefix=endpoint.prefix, url=endpoint.url_setting)
        return outcomes.Stop(f"{said} {advice}")
    if status in (200, 429) and _NO_CREDIT.search(signs):
        return outcomes.Stop(f"{said} {_STOPS[402]}")
    if status == 413 or (status == 429 and "request too large" in signs):
        return outcomes.Split(f"{said} One call is more than it takes. Lower AI_CONTEXT_TOKENS.")
    if status == 429:
        return outcomes.Throttled(f"{said} Wait a little, or lower the rate of calls.", _pause(headers))
    if status == 421 or code == "421" or _REFUSAL.search(signs):
        return outcomes.Refused(f"{said} Its content filter refused the text.")
    if _OVERFLOW.search(signs):
        return outcomes.Split(f"{said} The prompt is longer than the model's window. Lower AI_CONTEXT_TOKENS.")
    if "function tools with reasoning_effort are not supported" in signs:
        return outcomes.BadField(f"{said} Point AI_API_URL at /v1/responses.", REASONING_WITH_TOOLS)
    if "tools" in sent and (error.get("param") == "tools" or _TOOLS_OFF.search(signs)):
        return outcomes.NoTools(f"{said} The model cannot call tools.")
    if status in (400, 422) and (field := _field_at_fault(error, sent)):
        return outcomes.BadField(f"{said} Check the {endpoint.prefix}_ settings.", field)
    if status in (200, 408, 409) or status >= 500:
        return outcomes.Passing(f"{said} Try again later.")
    return outcomes.Rejected(f"{said} Check {endpoint.prefix}_MODEL and the other {endpoint.prefix}_ settings.")


def _error_object(content: bytes) -> dict[str, Any]:
    try:
        body = msgspec.json.decode(content, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return {}
    error = body.get("error") or body.get("detail") or body
    return error if isinstance(error, dict) else {"message": error}


def _field_at_fault(error: Mapping[str, Any], sent: Mapping[str, Any]) -> str | None:
    param = str(error.get("param") or "").split(".")[0]
    # Not every server fills in `param`; "text" is too common a word to go by.
    named = [param] if param else [word for word in re.findall(r"\w+", str(error.get("message"))) if word != "text"]
    has_schema = "json_schema" in sent.get("response_format", ())
    if has_schema and {"response_format", "json_schema", "schema", "grammar"} & set(named):
        return "json_schema"
    return next((name for name in named if name in OPTIONAL_FIELDS and name in sent), None)


def _pause(headers: Mapping[str, str]) -> float:
    seconds = 0.0
    with suppress(ValueError):
        if milliseconds := headers.get("retry-after-ms"):
            seconds = float(milliseconds) / 1000
        elif after := headers.get("retry-after"):
            seconds = parsedate_to_datetime(after).timestamp() - time.time() if ":" in after else float(after)
    return 0 if math.isnan(seconds) else min(max(seconds, 0), LONGEST_PAUSE)


def _shown(message: str, endpoint: Endpoint, sent: Mapping[str, Any]) -> str:
    """The provider's words without the key, and cut off where they start to echo the prompt."""
    message = _without_key(" ".join(message[:2000].split()), endpoint.key)
    message = mask(re.sub(r"\S*\*{3}\S*|\b(sk|tp)-\S+", "…", message[:400]))[:200]
    prompt = msgspec.json.encode([sent.get("messages"), sent.get("input")]).decode()
    for start in range(len(message)):
        size = 24 if message[start].isascii() else 4
        if len(piece := message[start : start + size]) == size and piece in prompt:
            return message[:start] + "…"
    return message.rstrip(".")


def _without_key(message: str, key: str) -> str:
    """Any word that holds a stretch of the key goes, since providers repeat it cut short or in another case."""
    if not key:
        return message
    stretches = {re.escape(key[at : at + _KEY_STRETCH]) for at in range(max(len(key) - _KEY_STRETCH, 0) + 1)}
    holds_one = re.compile("|".join(stretches), re.IGNORECASE).search
    return re.sub(r"[!-~]+", lambda word: "…" if holds_one(word[0]) else word[0], message)
