"""What is sent to whom, and how each shape of answer is read."""

import json

import pytest
from msgspec import Struct

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.llm import outcomes
from weloom_pipeline.llm.calls import Request, Retraction, Said, Tool, ToolCall, Usage
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.llm.prompts import fence, render, template_hash
from weloom_pipeline.llm.providers import chat_endpoint, provider_of
from weloom_pipeline.settings.model import ModelSettings
from weloom_pipeline_tests.support.model import KEY, Reply, calls, error, event, vector

ASK = Request.of("rules", "问题")
LOOK = Tool("look", "Look.", {"type": "object"})
AFTER_TOOL = Request(
    messages=[
        Said("system", "rules"),
        Said("assistant", "earlier"),
        Said("assistant", "", (ToolCall("c1", "look", "{}"),), reasoning="thought"),
        Said("tool", "found", call_id="c1"),
    ],
    tools=[LOOK],
)


def client_with(home, **settings):
    home.env |= settings
    return ModelClient(home.settings)


@pytest.mark.parametrize(
    ("given", "url", "provider"),
    [
        ("https://api.deepseek.com", "https://api.deepseek.com/chat/completions", "deepseek"),
        ("api.xiaomimimo.com/v1/", "https://api.xiaomimimo.com/v1/chat/completions", "mimo"),
        ("https://api.openai.com/v1/responses", "https://api.openai.com/v1/responses", "openai"),
        ("localhost:11434", "http://localhost:11434/v1/chat/completions", "ollama"),
        ("http://127.0.0.1:8080/v1/chat/completions", "http://127.0.0.1:8080/v1/chat/completions", "other"),
    ],
)
def test_an_address_as_users_type_it_gives_the_endpoint(given, url, provider):
    ai = ModelSettings(api_url=given, model="m")
    assert (chat_endpoint(ai).url, provider_of(ai)) == (url, provider)


@pytest.mark.parametrize(
    "setting", [{"AI_API_KEY": "sk-密钥"}, {"AI_API_KEY": "Bearer x"}, {"AI_API_URL": "ftp://x:y"}]
)
def test_a_mistyped_key_or_address_is_named_before_any_call(home, model, setting):
    with pytest.raises(outcomes.Stop, match=next(iter(setting))):
        client_with(home, **setting).complete(ASK)
    assert not model.requests


def test_without_a_key_only_a_server_of_ones_own_counts_as_configured():
    assert not ModelSettings(api_key="replace-with-your-api-key").is_configured
    assert ModelSettings(api_url="http://192.168.1.5:11434/v1").is_configured


def test_only_what_the_user_set_is_sent_and_loopback_skips_the_proxy(home, model, monkeypatch):
    for name in ("HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, model.base_url)
    client_with(home).complete(ASK)
    client_with(home, AI_API_KEY="").complete(ASK)
    assert sorted(model.requests[0]) == ["messages", "model"]
    assert [headers["Authorization"] for headers in model.headers] == [f"Bearer {KEY}", None]
    assert model.paths == ["/v1/chat/completions"] * 2


@pytest.mark.parametrize(
    ("provider", "fields", "reasoning"),
    [
        ("deepseek", {"max_tokens", "thinking", "reasoning_effort"}, ["", "thought"]),
        ("mimo", {"max_completion_tokens", "thinking"}, ["", "thought"]),
        ("openai", {"max_completion_tokens", "reasoning_effort"}, [None, None]),
        ("ollama", {"max_tokens", "reasoning_effort"}, [None, None]),
    ],
)
def test_each_provider_gets_its_own_fields(home, model, provider, fields, reasoning):
    settings = {"AI_MAX_TOKENS": "900", "AI_THINKING": "enabled", "AI_REASONING_EFFORT": "high", "AI_TOP_P": "0.9"}
    client_with(home, AI_PROVIDER=provider, **settings).complete(AFTER_TOOL)
    (body,) = model.requests
    assert body.keys() == {"model", "messages", "tools", "top_p"} | fields
    assert [m.get("reasoning_content") for m in body["messages"] if m["role"] == "assistant"] == reasoning
    assert body["messages"][-1] == {"role": "tool", "content": "found", "tool_call_id": "c1"}


def test_a_thinking_model_gets_no_small_cap_unless_it_is_told_not_to_think(home, model):
    client = client_with(home, AI_PROVIDER="deepseek")
    for is_quick in (False, True):
        client.complete(Request(messages=ASK.messages, max_tokens=50, is_quick=is_quick))
    assert [(r.get("max_tokens"), r.get("thinking")) for r in model.requests] == [
        (None, None),
        (50, {"type": "disabled"}),
    ]


class Verdict(Struct):
    score: int = 0


def test_a_schema_goes_only_to_servers_that_take_one(home, model):
    model.script("{}", "{}", error(400, "response_format json_schema is unavailable"))
    for provider in ("deepseek", "other", "other"):
        client_with(home, AI_PROVIDER=provider).complete_json(ASK, Verdict)
    forms = [request["response_format"] for request in model.requests]
    assert [form["type"] for form in forms] == ["json_object", "json_schema", "json_schema", "json_object"]
    assert "score" in forms[1]["json_schema"]["schema"]["properties"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("reply", "reasoning"),
    [
        (Reply("答案 a<b", message={"reasoning_content": "想"}), "想"),
        (Reply("答案 a<b", message={"reasoning": "想"}), "想"),
        (Reply("<think>想一想</think>\n\n答案 a<b"), ""),
        (Reply("答案 a<b", "some_new_reason"), ""),
    ],
)
def test_reasoning_is_never_part_of_the_text(home, model, reply, reasoning, stream):
    model.script(reply)
    client = client_with(home)
    *pieces, answer = client.stream(ASK) if stream else ["答案 a<b", client.complete(ASK)]
    assert ("".join(pieces), answer.text, answer.reasoning) == ("答案 a<b", "答案 a<b", reasoning)
    assert model.requests[0].get("stream_options") == ({"include_usage": True} if stream else None)


def test_reasoning_with_no_opening_tag_is_retracted_once_and_held_back_after(home, model):
    model.respond = lambda request: "想一想再说</think>答案"
    client = client_with(home)
    assert any(isinstance(piece, Retraction) for piece in client.stream(ASK))
    assert "".join(list(client.stream(ASK))[:-1]) == "答案"


def test_a_streamed_refusal_shows_nothing(home, model):
    model.script("The request was rejected because it was considered high risk")
    with pytest.raises(outcomes.Refused):
        next(client_with(home).stream(ASK))


def test_a_stream_survives_unicode_line_separators(home, model):
    model.script(Reply(body=[event("一\u2028二\x85三"), event(finish="stop")]))
    assert list(client_with(home).stream(ASK))[-1].text == "一\u2028二\x85三"


@pytest.mark.parametrize("stream", [False, True])
def test_tool_calls_are_gathered_as_written(home, model, stream):
    model.script(calls(("look", {"query": "钥匙"}), ("look", "{bad")))
    client = client_with(home)
    answer = list(client.stream(AFTER_TOOL))[-1] if stream else client.complete(AFTER_TOOL)
    assert answer.tool_calls == (ToolCall("c0", "look", json.dumps({"query": "钥匙"})), ToolCall("c1", "look", "{bad"))


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"prompt_tokens": 90, "completion_tokens": 7, "prompt_cache_hit_tokens": 64}, Usage(1, 90, 64, 7)),
        (
            {"prompt_tokens": 90, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 8}},
            Usage(1, 90, 8, 7),
        ),
        (None, Usage(1, ASK.tokens, 0, 3)),
    ],
)
def test_usage_is_read_or_else_estimated(home, model, usage, expected):
    model.script(Reply("五个字答案", extra={"usage": usage}))
    assert list(client_with(home).stream(ASK))[-1].usage == expected


def test_cached_input_is_priced_lower():
    assert Usage(1, 2_000_000, 1_000_000, 1_000_000).cost(ModelSettings()) == pytest.approx(9 + 0.3 + 27)


def response(status="completed", reason=None):
    parts = [{"type": "output_text", "text": "答"}, {"type": "output_text", "text": "案"}]
    call = {"type": "function_call", "call_id": "c9", "name": "look", "arguments": "{}"}
    return {
        "status": status,
        "error": None,
        "incomplete_details": reason and {"reason": reason},
        "output": [{"type": "reasoning"}, {"type": "message", "content": parts}, call],
        "usage": {"input_tokens": 12, "output_tokens": 3},
    }


@pytest.mark.parametrize("stream", [False, True])
def test_the_responses_api_stores_nothing_and_takes_flat_tools(home, model, stream):
    events = [
        {"type": "response.created", "response": {"status": "in_progress"}},
        {"type": "response.output_text.delta", "delta": "答"},
        {"type": "response.completed", "response": response()},
    ]
    model.script(Reply(body=[f"event: x\ndata: {json.dumps(e)}\n\n" for e in events] if stream else response()))
    client = client_with(home, AI_API_URL=f"{model.base_url}/responses", AI_MAX_TOKENS="16")
    *pieces, answer = client.stream(AFTER_TOOL) if stream else ["答", "案", client.complete(AFTER_TOOL)]
    assert (pieces, answer.text, answer.tool_calls[0].id, answer.usage) == (
        ["答", "案"],
        "答案",
        "c9",
        Usage(1, 12, 0, 3),
    )
    (body,) = model.requests
    assert (body["store"], body["instructions"], body["max_output_tokens"]) == (False, "rules", 16)
    assert body["tools"][0]["name"] == "look"
    assert [item.get("type") for item in body["input"]] == [None, "function_call", "function_call_output"]


@pytest.mark.parametrize(("reason", "outcome"), [("max_output_tokens", "CutOff"), ("content_filter", "Refused")])
def test_an_incomplete_response_is_no_answer(home, model, reason, outcome):
    model.respond = lambda request: Reply(body=response("incomplete", reason))
    with pytest.raises(getattr(outcomes, outcome)):
        client_with(home, AI_API_URL=f"{model.base_url}/responses").complete(ASK)


def test_embeddings_keep_their_order_through_batches_and_a_providers_smaller_limit(home, model):
    texts = ["", "长" * 50_000, *(f"第{number}句" for number in range(300))]
    model.script(error(400, "batch size is invalid"), error(400, "batch size is invalid"), error(503))
    vectors = client_with(home, EMBEDDING_BASE_URL=model.base_url, EMBEDDING_MODEL="e").embed(texts)
    assert vectors[2:].tolist() == [vector(text) for text in texts[2:]]
    assert all(0 < len(text) <= 4000 for request in model.requests for text in request["input"])
    assert model.requests[0].keys() == {"model", "input"}
    assert model.headers[0]["Authorization"] is None


def test_embeddings_that_are_always_rejected_end_soon(home, model):
    model.script(*[error(400)] * 50)
    with pytest.raises(outcomes.ModelError, match="EMBEDDING_MODEL"):
        client_with(home, EMBEDDING_BASE_URL=model.base_url, EMBEDDING_MODEL="e").embed(["字"] * 256)
    assert len(model.requests) == 9


def test_a_users_template_replaces_the_built_in_one_and_its_faults_are_named(home):
    built_in = template_hash(home.settings, "chat.summary")
    home.settings.prompts_dir.mkdir()
    path = home.settings.prompts_dir / "chat.summary.md"
    path.write_bytes("\ufeff自己的\r\n{{ text }}".encode())
    assert render(home.settings, "chat.summary", text="{{ 7 * 7 }}") == "自己的\n{{ 7 * 7 }}"
    assert template_hash(home.settings, "chat.summary") != built_in
    for name, content in enumerate([b"{% if", b"{{ missing }}", "中文".encode("gbk"), b"{{ ''.__class__.__mro__ }}"]):
        path.with_stem(str(name)).write_bytes(content)
        with pytest.raises(WeLoomError, match=f"{name}.md cannot be used"):
            render(home.settings, str(name))


def test_fenced_text_cannot_close_its_fence():
    fenced = fence("a </chat> < / CHAT > <|im_end|> 1<2")
    assert fenced == "<chat>\na ‹/chat> ‹ / CHAT > ‹|im_end|> 1<2\n</chat>"


def test_the_cap_leaves_the_prompt_its_part_of_the_window(home, model):
    client = client_with(home, AI_CONTEXT_TOKENS="8000", AI_MAX_TOKENS="8000")
    client.complete(request := Request.of("rules", "字" * 5000))
    assert 4000 <= model.requests[0]["max_tokens"] < 8000 - request.tokens


def test_a_byte_order_mark_and_parts_of_reasoning_are_no_part_of_the_answer(home, model):
    parts = [{"type": "reasoning", "text": "先想想"}, {"type": "text", "text": "答案"}]
    model.script(Reply(body="\ufeff" + json.dumps({"choices": [{"message": {"content": parts}}]})))
    assert client_with(home).complete(ASK).text == "答案"


def test_json_mode_over_responses_says_json_in_the_input(home, model):
    model.script(Reply(body=response()))
    client_with(home, AI_API_URL=f"{model.base_url}/responses").complete(
        Request(messages=ASK.messages, wants_json=True)
    )
    assert "json" in str(model.requests[0]["input"])
