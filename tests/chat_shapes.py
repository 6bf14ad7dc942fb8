"""Histories in each API's shape, and what each API rejects. Nothing here uses tokenbudget."""

import itertools
import json

from hypothesis import strategies as st

from . import texts

prose = st.builds(
    lambda at, n: "Note " + texts.PROSE[at : at + n], st.integers(0, 9999), st.integers(0, 300)
)
results = prose | st.builds(
    lambda text, n: json.dumps({"rows": [text] * n}), prose, st.integers(0, 4)
)
steps = st.fixed_dictionaries(
    {
        "say": st.none() | prose,
        "think": st.booleans(),
        "results": st.lists(results, max_size=3),
        "nudge": st.booleans(),
    }
)
conversations = st.lists(st.tuples(prose, st.lists(steps, max_size=4)), min_size=1, max_size=5)


def completions(conversation):
    ids, messages = itertools.count(), [{"role": "system", "content": "Be brief."}]
    for request, turn in conversation:
        messages.append({"role": "user", "content": request})
        for step in turn:
            answers = [
                {"role": "tool", "tool_call_id": f"c{next(ids)}", "content": r}
                for r in step["results"]
            ]
            function = {"name": "look", "arguments": '{"q":"x"}'}
            calls = [
                {"id": a["tool_call_id"], "type": "function", "function": function} for a in answers
            ]
            reply = {"content": step["say"], "tool_calls": calls} if calls else {"content": "Done."}
            messages += [{"role": "assistant"} | reply, *answers]
            messages += [{"role": "developer", "content": "Hurry."}] * (
                step["nudge"] and step["think"]
            )
    return messages


def check_completions(messages):
    waiting = set()
    for message in messages:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
            continue
        assert not waiting
        assert message.get("tool_calls") != []
        assert message.get("content") is not None or message["tool_calls"]
        waiting = {call["id"] for call in message.get("tool_calls") or ()}
    assert not waiting


def responses(conversation):
    ids, items = itertools.count(), [{"role": "developer", "content": "Be brief."}]
    for request, turn in conversation:
        items.append(
            {
                "type": "message",
                "role": "user",
                "content": [{"type": "input_text", "text": request}],
            }
        )
        for step in turn:
            n = next(ids)
            summary = [{"type": "summary_text", "text": "Let me look."}]
            items += [{"type": "reasoning", "id": f"{n}:r", "summary": summary}] * step["think"]
            if step["say"] or not step["results"]:
                content = [
                    {"type": "output_text", "text": step["say"] or "Done.", "annotations": []}
                ]
                items.append(
                    {
                        "type": "message",
                        "id": f"{n}:m",
                        "role": "assistant",
                        "status": "completed",
                        "content": content,
                    }
                )
            calls = {f"{n}:{k}": result for k, result in enumerate(step["results"])}
            items += [
                {"type": "function_call", "id": c, "call_id": c, "name": "look", "arguments": "{}"}
                for c in calls
            ]
            items += [
                {"type": "function_call_output", "id": c, "call_id": c, "output": r}
                for c, r in calls.items()
            ]
    return items


def check_responses(items, original):
    """Each id starts with its response's number, and a response stays or goes whole."""

    def members(found):
        return [
            (item["id"].split(":")[0], item["type"], item["id"]) for item in found if "id" in item
        ]

    kept = {number for number, *_ in members(items)}
    assert members(items) == [member for member in members(original) if member[0] in kept]


def anthropic(conversation):
    ids, messages = itertools.count(), []
    for request, turn in conversation:
        messages.append({"role": "user", "content": request})
        for step in turn:
            calls = {f"t{next(ids)}": result for result in step["results"]}
            blocks = [
                {"type": "thinking", "thinking": "Let me look. " * 5, "signature": "sig"}
            ] * step["think"]
            blocks += [{"type": "text", "text": step["say"] or "Done."}] * bool(
                step["say"] or not calls
            )
            blocks += [
                {"type": "tool_use", "id": c, "name": "look", "input": {"q": "x"}} for c in calls
            ]
            messages.append({"role": "assistant", "content": blocks})
            if calls:
                answers = [
                    {"type": "tool_result", "tool_use_id": c, "content": r}
                    for c, r in calls.items()
                ]
                nudge = [{"type": "text", "text": f"Also try {next(ids)}."}] * step["nudge"]
                messages.append({"role": "user", "content": answers + nudge})
    return messages


def check_anthropic(messages):
    assert messages[0]["role"] == "user"
    waiting = []
    for message in messages:
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        assert blocks
        assert [block.get("tool_use_id") for block in blocks[: len(waiting)]] == waiting
        for block in blocks[len(waiting) :]:
            assert block["type"] != "tool_result"
            assert block["type"] != "text" or block["text"].strip()
            assert block["type"] != "thinking" or block["thinking"] == "Let me look. " * 5
            assert block["type"] != "tool_use" or block["input"] == {"q": "x"}
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
    assert not waiting
    check_citations(messages)


def check_citations(messages):
    pages, documents = set(), []
    for block in (b for m in messages if isinstance(m["content"], list) for b in m["content"]):
        if block["type"] == "web_search_tool_result":
            pages.update(page["url"] for page in block["content"])
        elif block["type"] == "document":
            documents.append(block["source"]["data"])
        for citation in block.get("citations", ()) if block["type"] == "text" else ():
            if "url" in citation:
                assert citation["url"] in pages
            else:
                assert citation["cited_text"] in documents[citation["document_index"]]


SHAPES = {
    "completions": (completions, lambda kept, _: check_completions(kept)),
    "responses": (responses, check_responses),
    "anthropic": (anthropic, lambda kept, _: check_anthropic(kept)),
}
