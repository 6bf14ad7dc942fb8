import copy
import json
from itertools import pairwise

import pytest
from anthropic.types import TextBlock, ThinkingBlock, ToolUseBlock
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseReasoningItem,
)

from tokenbudget import BudgetError

from .. import texts, zoo
from ..chat_shapes import SHAPES, conversations

SDK_TYPES = {
    "text": TextBlock,
    "thinking": ThinkingBlock,
    "tool_use": ToolUseBlock,
    "reasoning": ResponseReasoningItem,
    "function_call": ResponseFunctionToolCall,
    "message": ResponseOutputMessage,
}


def as_sdk(message):
    """What the SDKs hand back: objects for whatever the model wrote."""
    if message.get("role", "assistant") != "assistant" or "output" in message:
        return message
    if "type" in message:
        return SDK_TYPES[message["type"]](**message)
    if isinstance(message["content"], list):
        return message | {
            "content": [SDK_TYPES[block["type"]](**block) for block in message["content"]]
        }
    return ChatCompletionMessage(**message)


def as_dicts(messages):
    return json.loads(
        json.dumps(messages, default=lambda model: model.model_dump(exclude_unset=True))
    )


def step(result, say=None):
    return {"say": say, "think": True, "results": [result], "nudge": False}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["cl100k_base", zoo.SMOL])
@given(
    conversation=conversations,
    shares=st.lists(st.floats(0, 1.1), min_size=4, max_size=4),
    sdk=st.booleans(),
)
def test_the_result_is_valid_and_fits(shape, name, conversation, shares, sdk):
    (build, check), tok = SHAPES[shape], zoo.subject(name)
    original = build(conversation)
    messages = [*map(as_sdk, original)] if sdk else original
    before, whole = copy.deepcopy(messages), tok.count_messages(messages)
    assert whole == tok.count_messages(original)
    for budget in [whole, *(int(whole * share**2) for share in shares)]:
        try:
            kept = tok.truncate_messages(messages, budget)
        except BudgetError as error:
            assert error.available == budget < error.needed <= whole
            kept = tok.truncate_messages(messages, budget := error.needed)
        assert tok.count_messages(kept) <= budget
        assert messages == before
        assert kept == messages or budget < whole
        assert type(kept[-1]) is type(messages[-1])
        check(plain := as_dicts(kept), original)
        roles, all_roles = ([m.get("role") for m in each] for each in (plain, original))
        assert roles[0] == all_roles[0]
        assert ("developer" in roles) == ("developer" in all_roles)
        assert next(role for role in roles if role not in ("system", "developer")) == "user"


@pytest.mark.parametrize("shape", SHAPES)
def test_every_budget_of_one_history(tok, shape):
    build, check = SHAPES[shape]
    messages = build(
        [(f"Question {n}?", [step("Result " * 9), step('{"a":[1,2]}', "So.")]) for n in range(3)]
    )
    with pytest.raises(BudgetError) as caught:
        tok.truncate_messages(messages, 0)
    lengths = []
    for budget in range(caught.value.needed, tok.count_messages(messages) + 1):
        check(kept := tok.truncate_messages(messages, budget), messages)
        assert tok.count_messages(kept) <= budget
        lengths.append(len(kept))
    assert lengths == sorted(lengths)
    assert lengths[-1] == len(messages)


@pytest.mark.parametrize("shape", SHAPES)
def test_an_agent_run_keeps_its_request_and_latest_calls(tok, shape):
    build, check = SHAPES[shape]
    messages = build([("Fix the bug.", [step(f"Output {n} " * 20) for n in range(300)])])
    check(kept := tok.truncate_messages(messages, 2000, keep_results=None), messages)
    opening = 1 if shape == "anthropic" else 2
    assert kept == messages[:opening] + messages[opening - len(kept) :]
    assert 1850 < tok.count_messages(kept) <= 2000


@pytest.mark.parametrize("shape", SHAPES)
def test_a_huge_result_is_shortened_and_stays_json(tok, shape):
    payload = json.dumps({"rows": [texts.SAMPLE] * 99, "status": "ok"})
    messages = SHAPES[shape][0]([("Old.", [step("x")]), (texts.SAMPLE[:300], [step(payload)])])
    kept = tok.truncate_messages(messages, 500)
    result = kept[-1].get("output") or kept[-1]["content"]
    assert json.loads(result if isinstance(result, str) else result[0]["content"])["status"] == "ok"
    assert kept[-3:-1] == messages[-3:-1]
    assert 490 <= tok.count_messages(kept) <= 500


def test_system_text_is_the_last_to_be_shortened(tok):
    system, user = ({"role": role, "content": texts.SAMPLE[:900]} for role in ("system", "user"))
    kept = tok.truncate_messages([system, user], 300)
    assert kept[0] is system
    assert "…" in kept[1]["content"]
    question = {"role": "user", "content": "Why is that?"}
    kept = tok.truncate_messages([system, question], 60)
    assert "…" in kept[0]["content"]
    assert kept[1] is question
    with pytest.raises(BudgetError):
        tok.truncate_messages([question], 60, system=system["content"])


def chat(length):
    return [
        {
            "role": ("user", "assistant")[n % 2],
            "content": texts.PROSE[n * 31 : n * 31 + 60 + n * 37 % 200],
        }
        for n in range(length)
    ]


@pytest.mark.parametrize("scale", [0.01, 1, 9])
def test_a_counter_is_called_log_n_times(tok, scale):
    calls, messages = [], chat(5001)

    def counter(found):
        calls.append(1)
        return int(scale * sum(len(message["content"]) for message in found))

    kept = tok.truncate_messages(messages, 6000, counter=counter)
    assert len(calls) <= 16
    assert counter(kept) <= 6000 < counter(messages[-len(kept) - 2 :])


def test_steps_keep_the_prefix(tok):
    messages = chat(801)
    trims = [tok.truncate_messages(messages[:n], 4000, step_tokens=1000) for n in range(1, 802, 2)]
    changes = sum(first[0] is not second[0] for first, second in pairwise(trims))
    assert abs(changes - (tok.count_messages(messages) - 4000) / 1000) <= 2
    assert all(2800 <= tok.count_messages(kept) <= 4000 for kept in trims[100:])


def test_drop_thinking(tok):
    build, check = SHAPES["anthropic"]
    messages = build([("Go.", [step("a"), step("b")])])
    check(kept := tok.truncate_messages(messages, 999, drop_thinking=True), messages)
    assert len(kept) == len(messages)
    assert "thinking" not in str(kept)
    assert "thinking" in str(messages)


def test_unpaired_calls_and_results(tok):
    system, user, call, result = SHAPES["completions"][0]([("Go.", [step("a")])])
    assert tok.truncate_messages([user, call], 99) == [user, call]
    with pytest.raises(ValueError, match=r"messages\[2\] answers the call 'c0'"):
        tok.truncate_messages([system, user, result], 99)
    with pytest.raises(ValueError, match=r"messages\[1\] makes the call 'c0'"):
        tok.truncate_messages([user, call, user], 99)
    continued = [{"type": "function_call_output", "call_id": "c", "output": "a"}, user]
    assert tok.truncate_messages(continued, 99) == continued
    assert tok.truncate_messages([], 99) == []
    assert tok.truncate_messages([system], 99) == [system]
