"""`count_request`: all that reaches the model is counted, and an estimate says that it is one."""

import io
import wave

import ctok
import pydantic
import pytest
import tiktoken
from agents import FunctionTool
from google.genai import types
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool
from mcp.types import Tool as McpTool
from pydantic_ai.tools import ToolDefinition
from pypdf import PdfWriter
from transformers import PreTrainedTokenizerFast

from tokenbudget import (
    CHAT_MODELS,
    ChatModel,
    TextTokenizer,
    count_request,
    fit_request,
    get_tokenizer,
)

from .. import zoo
from ..builders import HELLO, TOOL, data_url, exchange, say, templated, words

MODELS = ["gpt-4o", "gpt-5", "claude-sonnet-4-5", "gemini-2.5-pro", "gpt-oss:20b", "deepseek-chat"]
SCHEMA = {
    "type": "object",
    "properties": {
        f"field_{n}": {"type": "string", "description": "What goes here"} for n in range(30)
    },
}
NAMED = {"name": "form", "description": "Fill it in"}
TOOL_FORMS = [
    {"type": "function", "function": NAMED | {"parameters": SCHEMA}},
    NAMED | {"input_schema": SCHEMA},
    NAMED | {"inputSchema": SCHEMA},
    McpTool(**NAMED, inputSchema=SCHEMA),
    StructuredTool(**NAMED, args_schema=SCHEMA, func=print),
    ToolDefinition(**NAMED, parameters_json_schema=SCHEMA),
    FunctionTool(
        **NAMED, params_json_schema=SCHEMA, on_invoke_tool=print, strict_json_schema=False
    ),
    {"functionDeclarations": [NAMED | {"parameters": SCHEMA}]},
    types.Tool(function_declarations=[NAMED | {"parameters": SCHEMA}]),
    {"toolSpec": NAMED | {"inputSchema": {"json": SCHEMA}}},
]


def tokens(model, messages=HELLO, **request):
    size = count_request({"model": model, "messages": messages, **request})
    assert size.tokens == size.system + size.tools + sum(size.messages) + size.other
    return size.tokens


@pytest.mark.parametrize("model", MODELS)
def test_a_tool_costs_the_same_in_every_form(model):
    costs = [tokens(model, tools=[tool]) - tokens(model) for tool in TOOL_FORMS]
    assert min(costs) > 300
    assert max(costs) - min(costs) <= max(costs) // 20
    assert get_tokenizer(model).count_messages(HELLO, tools=TOOL_FORMS[:1]) == costs[0] + tokens(
        model
    )


def test_plain_requests_match_their_references():
    text = "Where does the ferry stop?"
    for model, version in [
        ("claude-haiku-4-5", "3.0"),
        ("claude-opus-4-7", "4.7"),
        ("claude-opus-5", "4.8"),
    ]:
        assert tokens(model, [say("user", text)]) == ctok.token_count(text, version)
    harmony = (
        "<|start|>system<|message|>You are ChatGPT, a large language model trained by OpenAI.\n"
        "Knowledge cutoff: 2024-06\nCurrent date: 2025-08-05\n\nReasoning: medium\n\n"
        "# Valid channels: analysis, commentary, final. "
        "Channel must be included for every message.<|end|>"
        "<|start|>user<|message|>hello<|end|><|start|>assistant<|channel|>final<|message|>hello<|end|>"
        "<|start|>user<|message|>hello<|end|><|start|>assistant"
    )
    ids = tiktoken.get_encoding("o200k_harmony").encode(harmony, allowed_special="all")
    assert tokens("gpt-oss:20b", [*HELLO, say("assistant", "hello"), *HELLO]) == len(ids)


def test_only_plain_recorded_requests_are_exact():
    def caveats(**request):
        return count_request({"model": "gpt-4o", "messages": HELLO} | request).caveats

    image = [
        say("user", [{"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}])
    ]
    assert caveats() == ()
    assert caveats(tools=[TOOL])
    assert caveats(model="claude-opus-5")
    assert "not in the request" in str(caveats(messages=image))
    assert "hosted" in str(caveats(tools=[{"type": "web_search"}]))
    assert "its JSON" in str(caveats(tools=[{"name": "odd", "fields": words(99)}]))
    assert "holds part" in str(
        count_request({"model": "gpt-5", "previous_response_id": "r"}).caveats
    )
    assert not count_request({"model": "gpt-4o", "messages": HELLO}, tokenizer="gpt-4").exact


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "extra",
    [
        {"reasoning": words(2000)},
        {"reasoning_details": [{"type": "reasoning.text", "text": words(2000)}]},
        {
            "thinking_blocks": [{"type": "thinking", "thinking": words(2000)}],
            "reasoning_content": words(2000),
        },
    ],
    ids=range(3),
)
def test_reasoning_is_charged_once(model, extra):
    call, result = exchange()
    assert (
        2000
        <= tokens(model, [*HELLO, call | extra, result]) - tokens(model, [*HELLO, call, result])
        < 2100
    )


def test_signatures_schemas_and_images_are_not_free():
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "A" * 40_000}
    assert tokens("claude-opus-4-6", [*HELLO, say("assistant", [thought])]) > 8000
    for more in ({"title": words(99)}, {"properties": {"a": {"default": words(99)}}}):
        tool = NAMED | {"input_schema": {"type": "object", "properties": {"a": {}}} | more}
        assert tokens("gpt-4o", tools=[tool]) > 120
    wanted = pydantic.create_model("Form", **dict.fromkeys(SCHEMA["properties"], (str, ...)))
    assert (
        tokens("gpt-4o", response_format=wanted)
        > 200
        < tokens("claude-opus-5", output_format=wanted)
    )
    picture = data_url((280, 280))
    assert tokens("gemma3:4b", [HELLO[0] | {"images": [picture.partition(",")[2]]}]) > 256
    image = [say("user", [{"type": "image_url", "image_url": {"url": picture}}])]
    assert tokens("anthropic/claude-sonnet-4-5", image) == 7 + 10 * 10 + 4
    assert tokens("azure/gpt-4o", image) == tokens("gpt-4o", image) == 7 + 85 + 170
    assert tokens("gpt-35-turbo", tools=[TOOL]) == tokens("gpt-3.5-turbo", tools=[TOOL])


def test_documents_and_recordings_cost_their_pages_and_seconds():
    writer, pdf, sound = PdfWriter(), io.BytesIO(), io.BytesIO()
    for _ in range(20):
        writer.add_blank_page(99, 99)
    writer.write(pdf)
    with wave.open(sound, "wb") as recording:
        recording.setparams((1, 2, 8000, 0, "NONE", ""))
        recording.writeframes(bytes(16_000 * 10))
    for data, kind, expected in [(pdf, "application/pdf", 20 * 258), (sound, "audio/wav", 10 * 32)]:
        part = types.Part.from_bytes(data=data.getvalue(), mime_type=kind)
        assert count_request({"model": "gemini-2.5-pro", "contents": [part]}).tokens == expected + 1


def test_gemini_reads_the_same_from_the_sdk_and_the_body():
    call = {"role": "model", "parts": [{"functionCall": {"name": "form", "args": {"a": "b"}}}]}
    answer = {
        "role": "user",
        "parts": [{"functionResponse": {"name": "form", "response": {"a": 1}}}],
    }
    contents = [{"role": "user", "parts": [{"text": "hello"}]}, call, answer]
    body = {
        "contents": contents,
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "tools": TOOL_FORMS[7:8],
    }
    config = types.GenerateContentConfig(system_instruction="Be brief.", tools=TOOL_FORMS[8:9])
    sdk = {
        "model": "gemini-2.5-pro",
        "contents": [*map(types.Content.model_validate, contents)],
        "config": config,
    }
    assert count_request(sdk) == count_request(body, tokenizer="gemini-2.5-pro")
    assert count_request(sdk).system == 4


def test_a_call_in_both_of_langchains_places_counts_once():
    call = {"id": "c", "name": "f", "args": {"q": words(50)}}
    block = {"type": "tool_use", "id": "c", "name": "f", "input": call["args"]}
    both, one = (AIMessage(content, tool_calls=[call]) for content in ([block], []))
    assert tokens("claude-opus-5", [both]) == tokens("claude-opus-5", [one]) > 50


def call_item(kind, **fields):
    return {"type": kind, "call_id": "c", "name": "f", "arguments": "{}", "output": "ok"} | fields


VALID = {
    "additional_tools": [{"type": "additional_tools", "role": "developer", "tools": []}],
    "program": [
        {"type": "program", "call_id": "c", "code": "1"},
        {"type": "program_output", "call_id": "c", "result": "1"},
    ],
    "references": [
        {"type": "item_reference", "id": "a"},
        {"id": "b"},
        call_item("function_call_output"),
    ],
    "hosted search": [
        {"type": kind, "call_id": None, "execution": "server", "tools": []}
        for kind in ("tool_search_call", "tool_search_output")
    ],
    "approval": [
        {"type": "mcp_approval_request", "id": "a", "name": "f", "arguments": "{}"},
        {"type": "mcp_approval_response", "approval_request_id": "a", "approve": True},
        {"type": "mcp_call", "approval_request_id": "a", "name": "f", "arguments": "{}"},
    ],
    "late answer": [call_item("function_call"), *HELLO, call_item("function_call_output")],
    "no call_id": [{"type": "function_call_output", "output": "ok"}],
    "output_config": [{"role": "system", "output_config": {"effort": "low"}}],
    "empty ids": [
        say("assistant", [{"type": "tool_use", "id": "", "name": "f", "input": {}}]),
        say("user", [{"type": "tool_result", "tool_use_id": "", "content": "ok"}]),
    ],
    "no thinking text": [say("assistant", [{"type": "thinking", "signature": "s"}])],
}


@pytest.mark.parametrize("case", VALID)
def test_unusual_but_valid_input(case):
    request = {"model": "gpt-5", "input": [*HELLO, *VALID[case], say("assistant", "Ok."), *HELLO]}
    assert fit_request(request, count_request(request).tokens).request == request


def test_a_template_gets_its_options_and_text_where_it_needs_text():
    template = (
        "{% for m in messages %}{{ m.role + ': ' + m.content }}{% for c in m.tool_calls or [] %}"
        "{{ c.function.name + c.function.arguments }}{% endfor %}{% endfor %}"
        "{% if enable_thinking is false %}<think> </think>{% endif %}"
    )
    pretrained = PreTrainedTokenizerFast(tokenizer_object=zoo.built("qwen"), chat_template=template)
    tok, options = TextTokenizer(pretrained), {"chat_template_kwargs": {"enable_thinking": False}}
    for extra in (options, {"extra_body": options}):
        size = count_request({"model": "mine", "messages": HELLO} | extra, tokenizer=tok)
        assert size.exact
        assert size.tokens == templated(pretrained, HELLO, enable_thinking=False)
    assert tok.count_messages(exchange()) == templated(pretrained, exchange(content=""))


def test_a_users_entry_selects_the_released_formula(monkeypatch):
    monkeypatch.setitem(CHAT_MODELS, "claude", ChatModel(per_request=100))
    text = get_tokenizer("claude-sonnet-4-5").count("hello")
    assert tokens("claude-sonnet-4-5") == 100 + 3 + 1 + text


def test_counts_are_remembered_without_the_text_and_are_never_stale():
    tok, recorder = zoo.recorded("o200k_base")
    messages = [say("user", [{"type": "text", "text": words(500)}])]
    first, chars = tok.count_messages(messages), recorder.chars
    assert tok.count_messages(messages) == first
    assert recorder.chars == chars
    assert len(tok.truncate_messages(messages, 50)) == 1
    assert tok.count_messages(messages) == first
    messages[0]["content"][0]["text"] = words(500, "antidisestablishment")
    assert tok.count_messages(messages) > first
    memory = tok._chat._caches.counts
    for n in range(120_000):
        memory.put(n, 1)
    assert len(memory.recent) + len(memory._older) <= 100_000
    assert {type(key) for key in (*memory.recent, *memory._older)} == {int}


@pytest.mark.parametrize(
    ("request_", "kind", "message"),
    [
        ({"model": "gpt-4o", "prompt": "hi"}, ValueError, "'messages', 'input' or 'contents'"),
        ({"messages": HELLO}, ValueError, "tokenizer="),
        ({"model": "gpt-4o", "messages": HELLO, "tools": [object()]}, TypeError, r"tools\[0\]"),
        ({"model": "gpt-4o", "messages": [*HELLO, 7]}, TypeError, r"messages\[1\]"),
        ([], TypeError, "request"),
    ],
)
def test_mistakes_are_named(request_, kind, message):
    with pytest.raises(kind, match=message):
        count_request(request_)
