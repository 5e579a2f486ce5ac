"""Gather a response, streamed or whole and in either API's shape, and judge whether it is an answer."""

import codecs
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from weloom_pipeline.llm.calls import Answer, Request, Retraction, ToolCall, Usage
from weloom_pipeline.llm.outcomes import CutOff, NoTools, Passing, Refused, Split, Unusable
from weloom_pipeline.llm.providers import Endpoint
from weloom_pipeline.llm.signals import failure_of
from weloom_pipeline.text.tokens import estimate_tokens

_MIMO_REFUSAL = "The request was rejected because it was considered high risk"
# Finish reasons. Relays pass on those of whichever provider is behind them, in its own spelling.
_FILTERED = ("content_filter", "sensitive", "safety", "prohibited_content", "refusal")
_BROKEN_OFF = ("", "insufficient_system_resource", "aborted", "abort", "error", "network_error")
_CUT_OFF = ("length", "repetition_truncation", "max_tokens", "model_length", "model_context_window_exceeded")
_THINK, _END_THINK = "<think>", "</think>"
_TOOL_MARKUP = re.compile(r"<\s*/?\s*[|｜]+\s*DSML|<tool_call>|<[|｜]tool[_▁]")
# Ollama keeps about half its window of a prompt that overflows, and says nothing.
_CUT_SHARE, _SHORTEST_CUT_PROMPT = 0.55, 2000


class Reading:
    """One response, line by line."""

    def __init__(self, endpoint: Endpoint, request: Request, sent: Mapping[str, Any], *, is_ollama: bool) -> None:
        self._endpoint, self._request, self._sent, self._is_ollama = endpoint, request, sent, is_ollama
        self._whole: list[bytes] = []
        self._is_stream = False
        self._content = self._reasoning = self._finish = ""
        self._is_refused = False
        self._calls: dict[object, dict[str, str]] = {}
        self._usage: dict[str, Any] = {}
        self.shown = ""

    def take(self, line: bytes) -> None:
        line = line.removeprefix(codecs.BOM_UTF8)
        if not line.startswith(b"data:"):
            self._whole.append(line)
            return
        self._is_stream = True
        if (data := line[5:].strip()) not in (b"", b"[DONE]"):
            self._take_object(data)

    def end(self) -> None:
        if not self._is_stream:
            self._take_object(b"\n".join(self._whole))

    def news(self, final: str | None = None) -> list[str | Retraction]:
        """What a reader may now be shown, given the final text once there is one."""
        text = self._safe_so_far() if final is None else final
        news: list[str | Retraction] = []
        if not text.startswith(self.shown):
            news, self.shown = [Retraction("The model wrote its reasoning into the reply.")], ""
        if len(text) > len(self.shown):
            news.append(text[len(self.shown) :])
        self.shown = text
        return news

    @property
    def usage(self) -> Usage:
        """As reported, or estimated where the provider says nothing."""
        if not (self._usage or self._content or self._reasoning or self._calls):
            return Usage()
        written = self._content + self._reasoning + "".join(call["arguments"] for call in self._calls.values())
        details = self._usage.get("prompt_tokens_details") or self._usage.get("input_tokens_details")
        return Usage(
            1,
            _count(self._usage, "prompt_tokens", "input_tokens") or self._request.tokens,
            _count(self._usage, "prompt_cache_hit_tokens") or _count(details, "cached_tokens"),
            _count(self._usage, "completion_tokens", "output_tokens") or round(estimate_tokens(written)),
        )

    def answer(self) -> Answer:
        host, text, usage = self._endpoint.host, self._text().strip(), self.usage
        finish = str(self._finish).lower()
        if self._is_refused or finish in _FILTERED or text.rstrip(".") == _MIMO_REFUSAL:
            raise Refused(f"The content filter of {host} refused the text.")
        if finish in _BROKEN_OFF:
            raise Passing(f"{host} broke off before the answer was complete. Try again.")
        if finish in _CUT_OFF:
            raise CutOff(usage.output_tokens, was_thinking=not text)
        if _TOOL_MARKUP.search(text) and not self._calls:
            raise (NoTools if self._request.tools else Unusable)(f"{host} wrote tool markup in place of an answer.")
        expected = self._request.tokens
        if self._is_ollama and expected > _SHORTEST_CUT_PROMPT and usage.input_tokens < _CUT_SHARE * expected:
            raise Split("Ollama read only part of the prompt. Raise OLLAMA_CONTEXT_LENGTH, or lower AI_CONTEXT_TOKENS.")
        calls = tuple(
            ToolCall(call["id"] or f"call_{number}", call["name"], call["arguments"])
            for number, call in enumerate(self._calls.values())
            if call["name"] and self._request.tools
        )
        text = _TOOL_MARKUP.split(text)[0].rstrip()
        if not (text or calls):
            raise Unusable(f"{host} gave an empty answer. Try again.")
        return Answer(text=text, model=self._endpoint.model, usage=usage, tool_calls=calls, reasoning=self._reasoning)

    def _text(self) -> str:
        thought, tag, text = self._content.rpartition(_END_THINK)
        if tag and _THINK not in thought:
            self._endpoint.thinks_untagged = True
        return "" if text.lstrip().startswith(_THINK) else text.lstrip()

    def _safe_so_far(self) -> str:
        """The text, less whatever may yet turn out to be reasoning, markup or a refusal."""
        text = self._text()
        is_thinking = self._endpoint.thinks_untagged and _END_THINK not in self._content
        if is_thinking or f"{_MIMO_REFUSAL}.".startswith(text.rstrip()):
            return ""
        settled = re.sub(r"<[^<>\n]{0,12}\Z", "", _TOOL_MARKUP.split(text)[0]).rstrip()
        return self.shown if self.shown.startswith(settled) and text.startswith(self.shown) else settled

    def _take_object(self, data: bytes) -> None:
        try:
            event = msgspec.json.decode(data, type=dict[str, Any])
            response = event.get("response") or event
            if response.get("error") or event.get("type") == "error":
                raise failure_of(self._endpoint, self._sent, 200, msgspec.json.encode(response), {})
            if isinstance(usage := response.get("usage"), dict):
                self._usage = usage
            if self._endpoint.is_responses:
                self._take_response(event, response)
            else:
                self._take_completion(event)
        except (msgspec.DecodeError, UnicodeDecodeError, AttributeError, TypeError, LookupError):
            advice = f"Check {self._endpoint.url_setting}."
            raise Passing(f"{self._endpoint.host} sent something that is not a model's answer. {advice}") from None

    def _take_completion(self, event: dict[str, Any]) -> None:
        self._is_ollama |= event.get("system_fingerprint") == "fp_ollama"
        for choice in (event.get("choices") or [])[:1]:
            part = choice.get("delta") or choice.get("message") or {}
            content = part.get("content") or ""
            if not isinstance(content, str):
                content = "".join(piece["text"] for piece in content if piece.get("type", "text") == "text")
            self._content += content
            self._reasoning += part.get("reasoning_content") or part.get("reasoning") or ""
            self._is_refused |= bool(part.get("refusal"))
            self._finish = choice.get("finish_reason") or (self._finish if self._is_stream else "stop")
            for place, piece in enumerate(part.get("tool_calls") or []):
                index = piece.get("index", piece.get("id") or place) if self._is_stream else place
                self._add_to_call(index, piece.get("id"), piece.get("function") or {})

    def _take_response(self, event: dict[str, Any], response: dict[str, Any]) -> None:
        if event.get("type") == "response.output_text.delta":
            self._content += event["delta"]
        status = response.get("status", None if self._is_stream else "completed")
        if status not in ("completed", "incomplete"):
            return
        reason = (response.get("incomplete_details") or {}).get("reason")
        self._finish = "stop" if status == "completed" else reason if reason == "content_filter" else "length"
        items = response["output"]
        parts = [part for item in items if item.get("type") == "message" for part in item["content"]]
        self._content = "".join(p["text"] for p in parts if p.get("type") == "output_text") or self._content
        self._is_refused = any(part.get("type") == "refusal" for part in parts)
        for place, item in enumerate(items):
            if item.get("type") == "function_call":
                self._add_to_call(place, item.get("call_id"), item)

    def _add_to_call(self, index: object, call_id: str | None, function: dict[str, Any]) -> None:
        call = self._calls.setdefault(index, {"id": "", "name": "", "arguments": ""})
        arguments = function.get("arguments") or ""
        call["id"], call["name"] = call["id"] or str(call_id or ""), call["name"] or str(function.get("name") or "")
        call["arguments"] += arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()


def _count(counts: object, *names: str) -> int:
    found = [counts.get(name) for name in names] if isinstance(counts, dict) else []
    return next((count for count in found if isinstance(count, int)), 0)
