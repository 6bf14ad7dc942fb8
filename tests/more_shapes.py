"""Histories for Gemini, Bedrock and the frameworks, and their checkers. None uses tokenbudget."""

import itertools

import botocore.session
from botocore.validate import ParamValidator
from google.genai import types
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_openai_messages,
)
from pydantic_ai import messages as pai

from . import chat_shapes

THOUGHT = "Let me look. " * 5
CONVERSE = (
    botocore.session.get_session()
    .get_service_model("bedrock-runtime")
    .operation_model("Converse")
    .input_shape
)


def alternating(conversation):
    """Every step but a turn's last makes calls, so that user and model take turns."""
    ids = itertools.count()
    for request, turn in conversation:
        steps = [
            (s, {f"c{next(ids)}": result for result in s["results"]}) for s in turn if s["results"]
        ]
        yield request, steps


def gemini(conversation):
    contents = []
    for request, steps in alternating(conversation):
        contents.append({"role": "user", "parts": [{"text": request}]})
        for step, calls in steps:
            parts = [{"text": THOUGHT, "thought": True}] * step["think"]
            parts += [
                {"functionCall": {"name": "look", "args": {"q": "x"}}, "thoughtSignature": "c2ln"}
                for _ in calls
            ]
            answers = [
                {"function_response": {"name": "look", "response": {"output": r}}}
                for r in calls.values()
            ]
            contents += [{"role": "model", "parts": parts}, {"role": "user", "parts": answers}]
        contents.append({"role": "model", "parts": [{"text": "Done."}]})
    return contents


def check_gemini(contents, _):
    contents = [types.Content.model_validate(content) for content in contents]
    assert contents[0].role == "user"
    before, waiting = None, 0
    for content in contents:
        assert content.parts
        assert sum(bool(p.function_response) for p in content.parts) == waiting
        calls = [part for part in content.parts if part.function_call]
        assert not calls or (before == "user" and all(call.thought_signature for call in calls))
        before, waiting = content.role, len(calls)
    assert not waiting


def bedrock(conversation):
    messages = []
    for request, steps in alternating(conversation):
        messages.append({"role": "user", "content": [{"text": request}]})
        for step, calls in steps:
            thought = {"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": "s"}}}
            uses = [
                {"toolUse": {"toolUseId": c, "name": "look", "input": {"q": "x"}}} for c in calls
            ]
            answers = [
                {
                    "toolResult": {
                        "toolUseId": c,
                        "content": [{"json": {"a": r}} if step["think"] else {"text": r}],
                    }
                }
                for c, r in calls.items()
            ]
            messages.append({"role": "assistant", "content": [thought] * step["think"] + uses})
            messages.append(
                {"role": "user", "content": answers + [{"text": "Hurry."}] * step["nudge"]}
            )
        messages.append({"role": "assistant", "content": [{"text": "Done."}]})
    return messages


def check_bedrock(messages, _):
    report = ParamValidator().validate({"modelId": "m", "messages": messages}, CONVERSE)
    assert not report.has_errors(), report.generate_report()
    waiting = []
    for role, message in zip(itertools.cycle(["user", "assistant"]), messages):
        blocks = message["content"]
        assert message["role"] == role
        assert blocks
        assert all(b.get("text", "x").strip() for b in blocks)
        results = (each for b in blocks for each in b.get("toolResult", {}).get("content", ()))
        assert all(isinstance(each.get("json", {}), dict) for each in results)
        for before, block in itertools.pairwise(blocks):
            is_pdf_or_no_document = before.get("document", {}).get("format") in (None, "pdf")
            assert "cachePoint" not in block or is_pdf_or_no_document
        assert [b["toolResult"]["toolUseId"] for b in blocks if "toolResult" in b] == waiting
        waiting = [block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block]
    assert not waiting


def anthropic_with_systems(conversation):
    messages = []
    for at, message in enumerate(chat_shapes.anthropic(conversation)):
        if message["role"] == "assistant" and messages[-1]["role"] == "user" and at % 3:
            messages.append({"role": "system", "content": f"Reminder {at}."})
        messages.append(message)
    return messages


def check_anthropic_with_systems(messages, _):
    roles = ["start", *(message["role"] for message in messages), "assistant"]
    for before, role, after in zip(roles, roles[1:], roles[2:], strict=False):
        assert role != "system" or (before, after) == ("user", "assistant")
    assert not any("cache_control" in str(m) for m in messages if m.get("clear_at"))
    chat_shapes.check_anthropic([m for m in messages if m["role"] != "system"])


def langchain(conversation):
    messages = [SystemMessage("Be brief.")]
    for request, steps in alternating(conversation):
        messages.append(HumanMessage(request, id=f"h{len(messages)}"))
        for step, calls in steps:
            uses = [
                {"type": "tool_use", "id": c, "name": "look", "input": {"q": "x"}} for c in calls
            ]
            listed = [{"id": c, "name": "look", "args": {"q": "x"}} for c in calls]
            messages.append(
                AIMessage(uses if step["think"] else step["say"] or "", tool_calls=listed)
            )
            messages += [ToolMessage(r, tool_call_id=c, artifact=c) for c, r in calls.items()]
        messages.append(AIMessage("Done."))
    return messages


def check_langchain(messages, _):
    assert all(m.artifact == m.tool_call_id for m in messages if isinstance(m, ToolMessage))
    assert [type(message) for message in messages[:2]] == [SystemMessage, HumanMessage]
    chat_shapes.check_completions(convert_to_openai_messages(messages))


def pydantic_ai(conversation):
    messages = []
    for request, steps in alternating(conversation):
        system = [] if messages else [pai.SystemPromptPart("Be brief.")]
        messages.append(pai.ModelRequest([*system, pai.UserPromptPart(request)], run_id="r"))
        for step, calls in steps:
            parts = [pai.ThinkingPart(THOUGHT)] * step["think"]
            messages.append(
                pai.ModelResponse(parts + [pai.ToolCallPart("look", {"q": "x"}, c) for c in calls])
            )
            answers = [
                pai.ToolReturnPart("look", {"a": r} if step["nudge"] else r, c)
                for c, r in calls.items()
            ]
            messages.append(pai.ModelRequest(answers, run_id="r"))
        messages.append(pai.ModelResponse([pai.TextPart("Done.")]))
    return messages


def check_pydantic_ai(messages, _):
    adapter = pai.ModelMessagesTypeAdapter
    assert len(adapter.validate_json(adapter.dump_json(messages))) == len(messages)
    assert messages[0].parts[0].content == "Be brief."
    waiting = []
    for message in messages:
        assert [p.tool_call_id for p in message.parts if p.part_kind == "tool-return"] == waiting
        assert message.parts
        is_ours = (
            message.kind == "response"
            or "arlier messages" in str(message)
            or "[… 1 " in str(message)
        )
        assert is_ours or message.run_id == "r"
        waiting = [part.tool_call_id for part in message.parts if part.part_kind == "tool-call"]
    assert not waiting


#: How to build and check each shape, the key of its list, and a model that takes it.
EVERY_SHAPE = {
    "completions": (*chat_shapes.SHAPES["completions"], "messages", "gpt-4o"),
    "responses": (*chat_shapes.SHAPES["responses"], "input", "gpt-5"),
    "anthropic": (
        anthropic_with_systems,
        check_anthropic_with_systems,
        "messages",
        "claude-sonnet-4-5",
    ),
    "gemini": (gemini, check_gemini, "contents", "gemini-3-flash-preview"),
    "bedrock": (bedrock, check_bedrock, "messages", "claude-opus-4-6"),
    "langchain": (langchain, check_langchain, "messages", "qwen3:8b"),
    "pydantic_ai": (pydantic_ai, check_pydantic_ai, "messages", "gpt-oss:20b"),
}
