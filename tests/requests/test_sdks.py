"""What the real SDKs and frameworks accept is counted, or has a caveat."""

import asyncio
import base64
import dataclasses
import io
import struct
import sys
import types as python_types
import typing
from collections.abc import Iterable, Sequence

import agents
import anthropic.types.beta as anthropic
import openai.types.chat as chat
import openai.types.responses as responses
import pydantic
import pydantic_ai
import pytest
import typing_extensions
from agents.run import CallModelData, ModelInputData
from agents.testing import ScriptedModel, assistant_message
from google.genai import types as gemini
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from PIL import Image
from pydantic_ai import messages as pai
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.tools import ToolDefinition

from tokenbudget import count_request, fit_request
from tokenbudget.integrations.langchain import BudgetMiddleware
from tokenbudget.integrations.openai_agents import BudgetFilter
from tokenbudget.integrations.pydantic_ai import BudgetCapability

from ..builders import LOG, data_url, fitted, say, use, words
from ..more_shapes import CONVERSE

CLAUDE, GEMINI, LONG = "claude-sonnet-4-5", "gemini-3-flash-preview", words(500)
HI = [say("user", "Hi")]
PROSE_KEYS = ("text", "description", "content", "data", "output", "thinking", "refusal")


def tokens(model="gpt-4o", **request):
    if not {"input", "contents"} & request.keys():
        request.setdefault("messages", HI)
    return count_request({"model": model, **request}).tokens


def options_of(kind):
    is_union = typing.get_origin(kind) in (typing.Union, python_types.UnionType)
    return [o for each in typing.get_args(kind) for o in options_of(each)] if is_union else [kind]


def example(kind, key="", depth=0):
    """A value of an SDK's type, with a long text wherever the type holds prose."""
    kind = options_of(kind)[0]
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return arguments[0]
    if origin in (list, Iterable, Sequence):
        return [example(arguments[0], key, depth + 1)] if depth < 6 else []
    if typing_extensions.is_typeddict(kind):
        hints = typing_extensions.get_type_hints(kind, vars(sys.modules[kind.__module__]))
        marked = {k for k, hint in kind.__annotations__.items() if "Required" in str(hint)}
        wanted = marked | {"type", *PROSE_KEYS}
        return {k: example(hint, k, depth + 1) for k, hint in hints.items() if k in wanted}
    return (
        (LONG if key in PROSE_KEYS else "x") if kind is str else {int: 1, bool: True}.get(kind, {})
    )


def in_claudes_turn(block):
    return {"messages": [*use("ok")[:1], say("user", [block])], "system": "S", "model": CLAUDE}


def after_a_call(item):
    return {
        "input": [{"type": "function_call", "call_id": "x", "name": "f", "arguments": ""}, item]
    }


WALKS = [
    (anthropic.BetaContentBlockParam, in_claudes_turn),
    (anthropic.BetaToolUnionParam, lambda tool: {"tools": [tool], "model": CLAUDE}),
    (chat.ChatCompletionContentPartParam, lambda part: {"messages": [say("user", [part])]}),
    (chat.ChatCompletionToolUnionParam, lambda tool: {"tools": [tool]}),
    (responses.ResponseInputItemParam, after_a_call),
    (responses.ToolParam, lambda tool: {"tools": [tool], "input": "Hi"}),
]
CASES = [
    pytest.param(kind, place, id=kind.__name__)
    for union, place in WALKS
    for kind in options_of(union)
    if typing_extensions.is_typeddict(kind)
]
# Every count of these APIs, or with any tool, has such a caveat, so it says nothing of one type.
GENERAL = (
    "fitted to recordings",
    "not published",
    "Responses have varied",
    "differ by host",
    "tools, calls and results",
)


def check_is_counted_or_doubted(value, request):
    request = (
        {"model": "gpt-4o"}
        | ({} if {"input", "contents"} & request.keys() else {"messages": HI})
        | request
    )
    size = count_request(request)
    added = size.tokens - count_request(without(value, request)).tokens
    doubts = [c for c in size.caveats if not any(general in c for general in GENERAL)]
    is_free = "cachePoint" in str(value)[:15]
    assert is_free or added > 500 * str(value).count(LONG) - 10 * (LONG in str(value)) or doubts, (
        value
    )


def without(value, holder):
    """A copy of a request whose lists lack that very object."""
    if isinstance(holder, dict):
        return {key: without(value, each) for key, each in holder.items()}
    return (
        [without(value, each) for each in holder if each is not value]
        if isinstance(holder, list)
        else holder
    )


@pytest.mark.parametrize(("kind", "place"), CASES)
def test_each_of_the_sdks_types_is_counted_or_has_a_caveat(kind, place):
    check_is_counted_or_doubted(value := example(kind), place(value))


def bedrock_example(shape, key=""):
    if shape.type_name == "structure":
        members = [*shape.members][:1] if shape.is_tagged_union else shape.members
        return {name: bedrock_example(shape.members[name], name) for name in members}
    if shape.type_name == "list":
        return [bedrock_example(shape.member, key)]
    return (
        (LONG if key in (*PROSE_KEYS, "context") else "x") if shape.type_name == "string" else b"x"
    )


BLOCKS = CONVERSE.members["messages"].member.members["content"].member.members


@pytest.mark.parametrize("name", BLOCKS)
def test_each_of_bedrocks_blocks_is_counted_or_has_a_caveat(name):
    block = {name: bedrock_example(BLOCKS[name], name)}
    check_is_counted_or_doubted(block, {"messages": [say("user", [block])], "model": CLAUDE})


@pytest.mark.parametrize("name", gemini.Tool.model_fields)
def test_each_of_geminis_tools_is_counted_or_has_a_caveat(name):
    tool = {name: [{"name": "f", "description": LONG}] if name == "function_declarations" else {}}
    size = count_request({"model": GEMINI, "contents": "Hi", "config": {"tools": [tool]}})
    assert size.tokens > 500 or "hosted" in str(size.caveats)


def test_iterators_are_not_used_up():
    tool, block = {"type": "function", "function": {"name": "f"}}, {"type": "text", "text": "Hi"}
    request = {"model": "gpt-4o", "tools": iter([tool]), "messages": [say("user", iter([block]))]}
    sent = fit_request(request).request
    assert (sent["tools"], sent["messages"]) == ([tool], [say("user", [block])])


def look(query: str) -> str:
    """Look something up in the ferry timetable."""


def test_what_geminis_sdk_takes():
    declared = gemini.FunctionDeclaration.from_callable_with_api_option(callable=look)
    sizes = [tokens(GEMINI, contents="Hi", config={"tools": [tool]}) for tool in (look, declared)]
    assert sizes[0] == sizes[1] > 20
    file = gemini.File(uri="https://example.com/f", mime_type="application/pdf")
    turns = [
        gemini.Content(role="user", parts=[gemini.Part(text="Hi")]),
        gemini.Content(role="model"),
    ]
    assert tokens(GEMINI, contents=[*turns, file]) > 3000
    assert tokens("gemini-2.5-pro", contents=[Image.new("RGB", (3000, 3000))]) > 16 * 258
    assert tokens(GEMINI, input="Hi", system_instruction=LONG) > 500
    low = {"media_resolution": gemini.MediaResolution.MEDIA_RESOLUTION_LOW}
    assert tokens(GEMINI, contents=[Image.new("RGB", (9, 9))], config=low) == 281


def test_geminis_schemas():
    class Node(pydantic.BaseModel):
        left: "Node | None"
        right: "Node | None"

    def size(schema, model=GEMINI):
        return tokens(model, contents="Hi", tools=[{"name": "f", "parameters": schema}])

    schema = Node.model_json_schema()
    assert size(schema) == size(dict(reversed(schema.items())))
    for key in ("oneOf", "allOf", "prefixItems"):
        assert size({key: [{"description": LONG}]}, "gemini-2.0-flash") > 500


def test_results_whose_calls_are_elsewhere():
    thread = {"type": "continue", "previous_message_id": "m"}
    assert not fit_request({"model": CLAUDE, "messages": use("ok")[1:], "thread": thread}).dropped
    call = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "", "async": True}
    assert not fitted([*HI, call, *HI], 99, key="input")[0].dropped


def test_what_stays_in_effect():
    real, failed = (say("assistant", [{"type": "compaction", "content": c}]) for c in ("Sum", None))
    turns = [say(("user", "assistant")[n % 2], words(40)) for n in range(9)]
    assert real in fitted([*HI, real, *HI, failed, *turns], 150, CLAUDE)[1]
    removal, note = say("system", [{"toolRemoval": {"name": "f"}}]), say("system", [{"text": "A"}])
    assert removal in fitted([*HI, removal, *turns[1:], note, *turns[1:]], 200, CLAUDE)[1]


@dataclasses.dataclass
class Answer:
    text: typing.Annotated[str, pydantic.Field(description=LONG)]


TEXT = {"type": "document", "source": {"type": "text", "data": LONG}}
FETCHED = {"type": "web_fetch_result", "url": "u", "content": TEXT}
DEFERRED = {"name": "f", "description": LONG, "input_schema": {}, "defer_loading": True}
CUSTOM = {"type": "custom", "name": "f", "description": LONG}
MAPPING = {"type": "object", "additionalProperties": {"properties": {"a": {"description": LONG}}}}
UNDERCOUNTED = {
    "a list of models": {"model": CLAUDE, "output_format": list[Answer]},
    "a dataclass": {"response_format": Answer},
    "a fetched page": in_claudes_turn(
        {"type": "web_fetch_tool_result", "tool_use_id": "t", "content": FETCHED}
    ),
    "a loaded tool": {
        "model": CLAUDE,
        "tools": [DEFERRED],
        "messages": use([{"type": "tool_reference", "tool_name": "f"}]),
    },
    "source.content": {
        "messages": [say("user", [{"document": {"source": {"content": [{"text": LONG}]}}}])]
    },
    "guardContent": {"system": [{"guardContent": {"text": {"text": LONG}}}]},
    "a bytearray": {
        "messages": [say("user", [{"document": {"source": {"bytes": bytearray(LONG.encode())}}}])]
    },
    "a namespace": {
        "input": "Hi",
        "tools": [{"type": "namespace", "name": "n", "tools": [CUSTOM]}],
    },
    "a CustomTool": {"input": "Hi", "tools": [agents.CustomTool("f", LONG, print)]},
    "a mapping's schema": {
        "tools": [{"type": "function", "function": {"name": "f", "parameters": MAPPING}}]
    },
}


@pytest.mark.parametrize("case", UNDERCOUNTED)
def test_what_the_model_is_shown_is_counted(case):
    is_claudes = "tools" in UNDERCOUNTED[case] and "model" in UNDERCOUNTED[case]
    assert 500 < tokens(**UNDERCOUNTED[case]) - 500 * is_claudes < 1000


def test_bytes_paths_and_files_are_read(tmp_path):
    data = base64.b64decode(data_url((200, 200)).partition(",")[2])
    (path := tmp_path / "a.png").write_bytes(data)
    file = io.BytesIO(data)
    images = (
        {"type": "image", "source": {"type": "base64", "data": d}} for d in (data, path, file)
    )
    assert {tokens(CLAUDE, messages=[say("user", [image])]) for image in images} == {75}
    assert file.tell() == 0
    result = pai.ModelRequest([pai.ToolReturnPart("f", {"blob": bytes(range(256)) * 9}, "c")])
    assert tokens(messages=[result]) > 1500


def test_messages_under_extra_body_are_trimmed_there():
    fit = fit_request(
        {"model": "gpt-4o", "messages": HI, "extra_body": {"messages": [say("user", LOG)]}}, 99
    )
    assert count_request(fit.request).tokens == fit.size.tokens <= 99


def test_what_the_model_is_not_shown_is_free():
    hidden = ToolDefinition(name="f", description=LONG, defer_loading=True)
    assert (
        tokens(tools=[hidden]) == tokens(tools=[agents.function_tool(look, is_enabled=False)]) == 8
    )
    note = say("system", LONG) | {"clear_at": "next_user_message"}
    assert (
        tokens(CLAUDE, messages=[*HI, note, say("assistant", "A"), *HI])
        < 40
        < tokens(CLAUDE, messages=[*HI, note])
    )
    header = struct.pack(
        "<4sI8sIHHIIHH4sI",
        b"RIFF",
        2**32 - 1,
        b"WAVEfmt ",
        16,
        1,
        1,
        8000,
        16000,
        2,
        16,
        b"data",
        2**32 - 1,
    )
    sound = {
        "type": "input_audio",
        "input_audio": {"data": base64.b64encode(header + bytes(160_000)).decode()},
    }
    assert 100 < tokens(messages=[say("user", [sound])]) < 120


def test_windows_that_a_request_names():
    def budget(**request):
        return fit_request(
            {"model": CLAUDE, "max_tokens": 1000, "messages": HI} | request
        ).max_input_tokens

    header = {"anthropic-beta": "context-1m-2025-08-07"}
    assert budget(betas=[*header.values()]) == budget(extra_headers=header) == 199_000 * 97 // 100
    assert budget(model="ollama/qwen3", num_ctx=5000) == 4000 * 97 // 100


def test_guarded_text_and_a_custom_tools_result_are_shortened():
    assert fitted([say("user", [{"guardContent": {"text": {"text": LOG}}}])], 99)[0].shortened
    call = AIMessage("", tool_calls=[{"id": "c", "name": "f", "args": {}}])
    result = ToolMessage([{"type": "custom_tool_call_output", "output": LOG}], tool_call_id="c")
    assert fitted([HumanMessage("Hi"), call, result], 200)[0].shortened == (2,)


def test_accuracy_on_bedrock_and_deepseek():
    thinking = {"additionalModelRequestFields": {"thinking": {"type": "enabled"}}}
    assert tokens(CLAUDE, **thinking) == tokens(CLAUDE) + 29
    tools = [{"type": "function", "function": {"name": "f"}}]
    assert tokens("deepseek-chat", tools=tools, tool_choice="none") == tokens("deepseek-chat")


def test_a_fallback_model_is_fitted_by_the_model_that_answers():
    def answer(messages, info):
        return pai.ModelResponse([pai.TextPart("Yes.")])

    fits, model = [], FallbackModel(FunctionModel(answer, model_name="gpt-4"), "test")
    pydantic_ai.Agent(model, capabilities=[BudgetCapability(on_fit=fits.append)]).run_sync("Hi")
    assert [fit.max_input_tokens for fit in fits] == [6144 * 97 // 100]


def test_langchains_profile_and_bound_limit():
    fits, model = [], FakeListChatModel(responses=["Yes."], profile={"max_input_tokens": 5000})
    budget = BudgetMiddleware(tokenizer="llama3", on_fit=fits.append)
    create_agent(model.bind(max_tokens=1000), middleware=[budget]).invoke({"messages": ["Hi"]})
    assert fits[0].max_input_tokens == 4000 * 97 // 100


def test_the_filter_takes_a_stored_conversation_off_the_event_loop():
    import threading

    threads, output = set(), {"type": "function_call_output", "call_id": "c", "output": "ok"}
    budget = BudgetFilter(
        99, tokenizer="gpt-4o", pin=lambda _: threads.add(threading.current_thread())
    )
    data = CallModelData(ModelInputData([*HI, output], None), agents.Agent("a"), None)

    async def filtered():
        return await budget(data)

    assert asyncio.run(filtered()).input == [*HI, output]
    assert threads
    assert threading.main_thread() not in threads


@pytest.mark.parametrize("caller", ["the SDK", "a function", "another task"])
def test_the_filter_goes_by_the_agents_model_and_settings(caller):
    fits, model = [], ScriptedModel([[assistant_message("Yes.")]])
    model.model = "gpt-4"
    budget = BudgetFilter(on_fit=fits.append)

    async def filtered(data):
        return await budget(data)

    callers = {
        "the SDK": budget,
        "a function": lambda data: budget(data),
        "another task": lambda data: asyncio.create_task(filtered(data)),
    }
    config = agents.RunConfig(call_model_input_filter=callers[caller], tracing_disabled=True)
    agent = agents.Agent("a", model=model, model_settings=agents.ModelSettings(max_tokens=1000))
    agents.Runner.run_sync(agent, "Hi", run_config=config)
    assert [fit.max_input_tokens for fit in fits] == [7192 * 97 // 100]
