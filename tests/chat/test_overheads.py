"""What each model is shown around a request's texts, by published formats and reported counts."""

import json

import pytest

from tokenbudget import count_request, get_tokenizer

from .. import zoo
from ..builders import say

SAIL = {"name": "sail", "description": "Sets a course"}
ASKED = say("user", "Where to?")


def schema(**described):
    properties = {key: {"type": "string", "description": text} for key, text in described.items()}
    return {"type": "object", "properties": properties, "required": [*described]}


COURSE = schema(port="Where it ends", speed="In knots")


def tokens(model, **request):
    return count_request(request, tokenizer=model).tokens


def gemini_tools(parameters):
    return [{"functionDeclarations": [SAIL | {"parametersJsonSchema": parameters}]}]


def test_gemini_2_5_is_shown_tools_as_python():
    shown = (
        "def sail(\n    port: str,\n    speed: str | None = None,\n) -> dict:\n"
        '  """Sets a course\n\n  Args:\n    port: Where it ends\n    speed: In knots\n  """\n'
    )
    request = {"contents": "Hi", "tools": gemini_tools(COURSE | {"required": ["port"]})}
    size = count_request(request, tokenizer="gemini-2.5-flash")
    assert size.tools == get_tokenizer("gemma3").count(shown)


@pytest.mark.parametrize(
    "around",
    [
        lambda inner: inner,
        lambda inner: {"type": "array", "items": inner},
        lambda inner: {"type": "array", "prefixItems": [inner]},
        lambda inner: {"anyOf": [inner, {"type": "null"}]},
        lambda inner: {"oneOf": [{"type": "string"}, inner]},
        lambda inner: {"allOf": [inner]},
    ],
)
@pytest.mark.parametrize("model", ["gemini-2.0-flash", "gemini-2.5-flash", "gemini-3.5-flash"])
def test_gemini_counts_a_nested_objects_words(model, around):
    def with_words(count):
        nested = {"type": "object", "properties": {"a": around(schema(b="word " * count))}}
        return tokens(model, contents="Hi", tools=gemini_tools(nested))

    assert with_words(101) - with_words(1) == 100


TOOLS = [{"type": "function", "function": SAIL | {"parameters": COURSE}}]


def step(**arguments):
    function = {"name": "sail", "arguments": json.dumps(arguments)}
    call = {"role": "assistant", "tool_calls": [{"id": "c", "function": function}]}
    return [ASKED, call, {"role": "tool", "tool_call_id": "c", "content": "Done"}]


@pytest.mark.parametrize(
    "off", [{"reasoning_effort": "none"}, {"extra_body": {"thinking": {"type": "disabled"}}}]
)
def test_deepseek_4_1_states_its_effort_unless_thinking_is_off(off):
    plain = get_tokenizer("deepseek_v3").count("Where to?") + 4
    assert tokens("deepseek-flash", messages=[ASKED], **off) == plain
    assert tokens("deepseek-flash", messages=[ASKED]) == plain + 26
    assert tokens("deepseek-flash", messages=[ASKED], reasoning_effort="max") == plain + 26


def test_deepseek_is_shown_old_reasoning_only_beside_tools():
    def added(**request):
        bare, thought = (
            [ASKED, say("assistant", "North") | {"reasoning_content": text}, ASKED]
            for text in ("", "wind " * 99 + "wind")
        )
        model = "deepseek-flash"
        return tokens(model, messages=thought, **request) - tokens(model, messages=bare, **request)

    assert (added(), added(tools=TOOLS)) == (0, 100)


def test_deepseek_is_told_of_a_response_format():
    asked = tokens("deepseek-flash", messages=[ASKED], response_format={"type": "json_object"})
    assert asked - tokens("deepseek-flash", messages=[ASKED]) == 24


@pytest.mark.parametrize(("model", "each"), [("deepseek-flash", 16), ("qwen3.5-27b", 11)])
def test_each_argument_has_its_tags(model, each):
    many = step(**dict.fromkeys("abcdefghijk", "x"))
    assert tokens(model, messages=many) - tokens(model, messages=step(a="x")) == 10 * each


CLAUDE = "claude-haiku-4-5"


def test_claude_is_not_told_of_parallel_calls_that_are_disabled():
    def with_choice(**choice):
        tools = [SAIL | {"input_schema": COURSE}]
        return tokens(CLAUDE, messages=[ASKED], tools=tools, tool_choice={"type": "auto"} | choice)

    assert with_choice() - with_choice(disable_parallel_tool_use=True) == 207


LOG = "We left at dawn. The wind rose! Did it hold? It held."
BLOCKS = [{"type": "text", "text": LOG}] * 2
LABELS = {"source": "log", "title": "Day 1"}


@pytest.mark.parametrize(
    ("key", "block", "pieces"),
    [
        (None, {"type": "document", "source": {"type": "text", "data": LOG}}, 4),
        (None, {"type": "document", "source": {"type": "content", "content": BLOCKS}}, 2),
        (None, {"type": "document", "source": {"type": "file", "file_id": "f"}}, 0),
        (None, {"type": "search_result", "content": BLOCKS} | LABELS, 2),
        ("document", {"source": {"text": LOG}}, 4),
        ("document", {"source": {"content": [{"text": LOG}]}}, 1),
        ("document", {"source": {"s3Location": {"uri": "s3://a/b"}}}, 0),
        ("searchResult", {"content": [{"text": LOG}]} | LABELS, 1),
    ],
)
def test_citations_add_a_prompt_and_number_each_piece(key, block, pieces):
    def with_citations(enabled):
        cited = block | {"citations": {"enabled": enabled}}
        return tokens(CLAUDE, messages=[say("user", [{key: cited} if key else cited])])

    assert with_citations(True) - with_citations(False) == 510 + 12 * pieces


@pytest.mark.parametrize(
    ("model", "characters", "reported"),
    [
        ("gpt-5-nano", 2424, 205),
        ("gpt-5-mini", 1400, 86),
        ("gpt-5", 2916, 314),
        ("gpt-5", 9572, 1815),
    ],
)
def test_encrypted_reasoning_is_near_what_was_reported(model, characters, reported):
    item = {"type": "reasoning", "summary": [], "encrypted_content": "A" * characters}
    counted = count_request({"model": model, "input": [ASKED, item]}).messages[1]
    assert 0.98 * reported <= counted <= 1.1 * reported


def looked_up(ids, result):
    calls = [
        {"id": id, "type": "function", "function": {"name": "f", "arguments": "{}"}} for id in ids
    ]
    results = [{"role": "tool", "tool_call_id": id, "content": result} for id in ids]
    return [say("user", "Go."), {"role": "assistant", "tool_calls": calls}, *results]


@pytest.mark.parametrize(("ids", "is_escaped"), [("a", False), ("ab", True)])
def test_gpt_4o_is_charged_for_parallel_results_as_json_strings(ids, is_escaped):
    result, encoding = '{"fare": "12"}\n' * 50, zoo.counter("o200k_base")
    full, empty = (
        count_request({"model": "gpt-4o", "messages": looked_up(ids, text)}).messages[2]
        for text in (result, "")
    )
    assert full - empty == encoding(json.dumps(result)[1:-1] if is_escaped else result)


@pytest.mark.parametrize("model", ["gemini-2.5-flash", "vertex_ai/gemini-3-flash-preview"])
def test_a_signature_is_charged_wherever_a_recording_shows_that(model):
    def size(signature):
        call = {"functionCall": {"name": "f", "args": {}}, "thoughtSignature": signature}
        answer = {"functionResponse": {"name": "f", "response": {}}}
        turns = [("user", {"text": "Go."}), ("model", call), ("user", answer)]
        contents = [{"role": role, "parts": [part]} for role, part in turns]
        return count_request({"model": model, "contents": contents}).tokens

    assert 988 <= size("A" * 6328) - size("") <= 1400  # The largest charge that was recorded.


def with_tool(model, details, **options):
    schema = {"type": "object", "properties": {"isbn": {"type": "string", **details}}}
    tool = {"type": "function", "function": {"name": "f", "parameters": schema}}
    request = {"model": model, "messages": [say("user", "Go.")], "tools": [tool], **options}
    return count_request(request).tokens


def test_a_propertys_title_is_charged():
    assert with_tool("gpt-4o", {"title": "Isbn"}) - with_tool("gpt-4o", {}) >= 3


def test_parallel_calls_are_not_explained_where_none_can_be_made():
    named = {"tool_choice": {"type": "function", "function": {"name": "f"}}}
    serial = with_tool("gpt-4o", {}, parallel_tool_calls=False, **named)
    assert serial == with_tool("gpt-4o", {}, **named)
    assert with_tool("gpt-5", {}) - with_tool("o4-mini", {}) == 82
