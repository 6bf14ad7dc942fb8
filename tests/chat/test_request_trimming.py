"""`fit_request`: valid for its API, within its budget, and with the agent's memory kept."""

import copy
import json
import math
from itertools import pairwise

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from mcp.types import EmbeddedResource, TextResourceContents

from tokenbudget import BudgetError, count_request, fit_request, get_tokenizer

from .. import texts, zoo
from ..builders import LOG, OPENING, data_url, fitted, say, step, steps, use, without_note, words
from ..chat_shapes import conversations
from ..more_shapes import EVERY_SHAPE

options = st.fixed_dictionaries(
    {},
    optional={
        "pin": st.lists(st.floats(0, 0.99), max_size=2),
        "keep_results": st.integers(0, 3),
        "max_result_tokens": st.integers(0, 60),
        "step_tokens": st.integers(1, 400),
        "drop_thinking": st.booleans(),
    },
)


@pytest.mark.parametrize("shape", EVERY_SHAPE)
@given(conversation=conversations, share=st.floats(0, 1.1), options=options)
def test_every_option_leaves_a_valid_request(shape, conversation, share, options):
    build, check, key, model = EVERY_SHAPE[shape]
    messages = build(conversation)
    before, whole = copy.deepcopy(messages), count_request({"model": model, key: messages}).tokens
    pins = [int(at * len(messages)) for at in options.get("pin", ())]
    options, budget = options | {"pin": pins}, int(whole * share)
    try:
        fit, kept = fitted(messages, budget, model, key, **options)
    except BudgetError as error:
        assert error.available == budget < error.needed
        fit, kept = fitted(messages, error.needed, model, key, **options)
    check(kept, messages)
    kept = without_note(kept)
    indexes = [index for index in range(len(messages)) if index not in fit.dropped]
    assert messages == before
    assert {*pins} <= {*indexes}
    assert indexes[-1] == len(messages) - 1
    for index, message in zip(indexes, kept, strict=True):
        assert (message is messages[index]) != (index in fit.shortened)
        assert type(message) is type(messages[index])
    if not options.get("drop_thinking"):
        assert not {*pins} & {*fit.shortened}
        assert budget < whole or "max_result_tokens" in options or kept == messages


@pytest.mark.parametrize("shape", EVERY_SHAPE)
@given(
    sizes=st.lists(st.lists(st.integers(1, 9000), max_size=6), min_size=1, max_size=3),
    budget=st.integers(2000, 3000),
)
@example(
    sizes=[[155, 1417, 981], [5545, 1759, 806, 1053, 263, 2150], [155, 1417, 981]], budget=2455
)
@example(sizes=[[46, 272], *[[252, 793, 4888, 357, 2, 3235]] * 2], budget=2069)
@example(
    sizes=[[], [8989, 253, 3274, 1589, 8540], [5924, 3275, 45], [3865, 360, 3982]], budget=2098
)
def test_a_history_that_is_too_large_uses_its_budget(shape, sizes, budget):
    build, check, key, model = EVERY_SHAPE[shape]
    plain = {"say": None, "think": False, "nudge": False}
    messages = build(
        [
            (
                f"Task {n}. " + texts.PROSE[: sum(turn) % 5000],
                [plain | {"results": ["Log " + texts.PROSE[:chars]]} for chars in turn],
            )
            for n, turn in enumerate(sizes)
        ]
    )
    fit, kept = fitted(messages, budget, model, key)
    check(kept, messages)
    assert kept == messages or fit.size.tokens >= 0.9 * budget
    fit, kept = fitted(messages, budget, model, key, step_tokens=budget * 3 // 10)
    check(kept, messages)
    assert kept == messages or fit.size.tokens >= 0.6 * budget


def test_the_task_and_its_steps_outlive_a_follow_up():
    messages = [
        *OPENING,
        *steps(110, words(1000)),
        say("assistant", "Done."),
        say("user", "continue"),
    ]
    _, kept = fitted(messages, 100_000, keep_results=None, marks=False)
    assert kept[:2] == OPENING
    assert kept[2:] == messages[-len(kept) + 2 :]
    assert len(kept) == 4 + 2 * 98


def test_one_large_result_is_shortened_before_anything_goes():
    fit, _ = fitted(
        [*OPENING, *steps(30, "ok"), *step(30, words(112_000)), *step(31, "ok")], 100_000
    )
    assert (fit.dropped, fit.shortened) == ((), (63,))
    assert fit.size.tokens > 99_990
    talk = [
        say("user", "Deploy to port 81"),
        *step(0, LOG),
        say("assistant", "Built."),
        say("user", "Which port?"),
    ]
    fit, kept = fitted(talk, 4000)
    assert (fit.dropped, fit.shortened) == ((), (2,))
    assert kept[2]["content"].startswith("line 0:")
    assert kept[2]["content"].endswith("disk full")


def test_the_latest_result_stays_whole_if_it_can():
    fit, _ = fitted([*OPENING, *steps(9, words(100)), *step(9, words(700))], 1000)
    assert fit.dropped
    assert 21 not in fit.shortened


def test_summaries_and_added_tools_stay():
    turns = [say(("user", "assistant")[n % 2], f"Turn {n}. " * 5) for n in range(101)]
    old, new = ({"type": "compaction", "encrypted_content": c} for c in ("a" * 1300, "b" * 1000))
    tools = {"type": "additional_tools", "role": "developer", "tools": []}
    _, kept = fitted([turns[0], old, turns[1], tools, new, *turns], 300, "gpt-5", "input")
    assert old not in kept
    assert new in kept
    assert tools in kept
    assert kept[-1] is turns[-1]
    summary = say("assistant", [{"type": "compaction", "content": "We chose port 81."}])
    _, kept = fitted([say("user", words(9000)), summary, *turns], 300, "claude-sonnet-4-6")
    assert kept[0]["role"] == "user"
    assert kept[1] is summary
    assert len(kept) > 6


def test_reminders_do_not_crowd_out_the_steps():
    run = [
        m
        for n in range(300)
        for m in (*step(n, words(100)), say("system", f"Note {n}" + words(30)))
    ]
    fit, kept = fitted([*OPENING, *run], 8000, keep_results=None, marks=False)
    assert kept[-135:] == run[-135:]
    assert not fit.shortened
    assert sum(message["role"] == "system" for message in kept) < 75


def test_screenshots_become_notes():
    image = {"type": "image", "source": {"type": "base64", "data": data_url((1000, 1000))}}
    _, kept = fitted([OPENING[1], *use([image] * 4)], 4000, "claude-sonnet-4-5")
    assert [block["type"] for block in kept[-1]["content"][0]["content"]] == ["text"] + [
        "image"
    ] * 3


SHELL = {"stdout": LOG, "stderr": "", "outcome": {"type": "exit", "exit_code": 1}}
RESULTS = {
    "shell": [
        {"type": "shell_call", "call_id": "c"},
        {"type": "shell_call_output", "call_id": "c", "output": [SHELL]},
    ],
    "mcp_call": [{"type": "mcp_call", "id": "m", "name": "f", "arguments": "{}", "output": LOG}],
    "mcp_tool_result": [
        say(
            "assistant",
            [
                {"type": "mcp_tool_use", "id": "t", "name": "f", "input": {}},
                {"type": "mcp_tool_result", "tool_use_id": "t", "content": LOG},
            ],
        )
    ],
    "document": use([{"type": "document", "source": {"type": "text", "data": LOG}}]),
    "search_result": use(
        [
            {
                "type": "search_result",
                "source": "s",
                "title": "t",
                "content": [{"type": "text", "text": LOG}],
            }
        ]
    ),
    "resource": use(
        [
            EmbeddedResource(
                type="resource", resource=TextResourceContents(uri="file:///log", text=LOG)
            )
        ]
    ),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_every_kind_of_result_keeps_both_its_ends(kind):
    fit, kept = fitted([OPENING[1], *RESULTS[kind]], 500)
    assert "line 0:" in str(kept)
    assert "disk full" in str(kept)
    assert fit.size.tokens > 490


def test_a_json_result_still_parses_and_its_strings_keep_both_ends():
    _, kept = fitted([OPENING[1], *step(0, json.dumps({"loss": math.nan, "log": LOG}))], 80)
    result = json.loads(kept[-1]["content"])
    assert math.isnan(result["loss"])
    assert result["log"].startswith("line 0")
    assert result["log"].endswith("full")


def test_anthropic_never_gets_a_system_message_or_a_server_result_first():
    messages = [
        say("user", LOG),
        say("system", "Be brief."),
        say("assistant", "Ok."),
        say("user", "Why?"),
    ]
    fit, _ = fitted(messages, 500, "claude-opus-4-8")
    assert (fit.dropped, fit.shortened) == ((), (0,))
    assert fit.size.tokens > 490
    search = {
        "type": "server_tool_use",
        "id": "s",
        "name": "web_search",
        "input": {"query": words(600)},
    }
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
    messages = [
        say("user", "Look."),
        say("assistant", [search]),
        say("assistant", [found]),
        say("user", "And?"),
    ]
    assert fitted(messages, 500, "claude-opus-4-8", marks=False)[1] == messages[-1:]


@pytest.mark.parametrize("name", ["cl100k_base", zoo.SMOL])
@pytest.mark.parametrize("old", [texts.PROSE * 62, "q" * 17_000_000], ids=["prose", "run"])
def test_a_huge_old_message_costs_little(name, old):
    tok, recorder = zoo.recorded(name)
    kept = tok.truncate_messages(
        [say("user", old), say("assistant", "Ok."), say("user", "Why?")], 1000
    )
    assert recorder.chars < 200_000
    assert len(kept) == 3
    kept = tok.truncate_messages([OPENING[1], *step(0, old), *step(1, "ok")], 1000)
    assert recorder.chars < 1_000_000
    assert len(kept) == 5


def test_results_are_capped_and_cleared_oldest_first():
    messages = [*OPENING, *steps(10, words(200))]
    _, kept = fitted(messages, 9999, max_result_tokens=50, pin=[3])
    assert [get_tokenizer("gpt-4o").count(m["content"]) for m in kept[3::2]] == [200] + [50] * 9
    fit, kept = fitted(messages, 1700, keep_results=2)
    assert (fit.dropped, fit.shortened) == ((), (3, 5, 7))
    assert "cleared" in kept[3]["content"]
    assert fitted(messages, 9999, keep_results=2)[1] == messages
    fit, kept = fitted(messages, 520, keep_results=2, pin=lambda message: message is messages[1])
    assert fit.dropped
    assert kept[-4:] == messages[-4:]


@pytest.mark.parametrize("keep_results", [None, 3])
def test_steps_move_the_prefix_once_per_step(keep_results):
    messages = [*OPENING, *steps(200, words(100))]
    trims = [
        fitted(messages[:end], 4000, step_tokens=1000, keep_results=keep_results)
        for end in range(4, 403, 2)
    ]
    changes = sum(new[: len(old)] != old for (_, old), (_, new) in pairwise(trims))
    whole = count_request({"model": "gpt-4o", "messages": messages}).tokens
    assert abs(changes - (whole - 4000) / 1000) <= 3
    assert min(fit.size.tokens for fit, _ in trims[40:]) >= 4000 - 1000 - 200


def test_a_step_as_large_as_the_budget_still_keeps_much():
    messages = [*OPENING, *steps(100, words(20))]
    assert (
        min(
            fitted(messages[:end], 1000, step_tokens=5000)[0].size.tokens
            for end in range(60, 202, 2)
        )
        > 450
    )


def test_drop_thinking_removes_litellms_blocks():
    thought = say("assistant", "Hi") | {"thinking_blocks": [{"type": "thinking", "thinking": "Hm"}]}
    assert fitted([OPENING[1], thought], 99, drop_thinking=True)[1][1] == say("assistant", "Hi")


def test_the_default_budget():
    def budget(**request):
        return fit_request({"messages": OPENING} | request).max_input_tokens

    assert budget(model="claude-sonnet-4-5", max_tokens=4000) == 196_000 * 97 // 100
    assert budget(model="claude-sonnet-4-5") == 150_000 * 97 // 100
    assert budget(model="gpt-4o") == (128_000 - 16_384) * 97 // 100
    assert budget(model="gpt-5", max_completion_tokens=10) == 272_000 * 97 // 100
    assert budget(model="qwen3:8b", options={"num_ctx": 4000}) == 3000 * 97 // 100
    with pytest.raises(ValueError, match="max_input_tokens"):
        budget(model="qwen3:8b")


def test_text_in_place_of_a_list_stays_text_and_other_keys_pass():
    fit = fit_request({"model": "gpt-5", "input": LOG, "stream": True}, 99)
    assert fit.request["input"].endswith("full")
    assert fit.request["stream"]
    assert fit.shortened == (0,)
    for contents in (LOG, [LOG, {"text": "Why?"}], [{"role": "model", "parts": ["Hi"]}, LOG]):
        kept = fit_request({"model": "gemini-2.5-pro", "contents": contents}, 99).request[
            "contents"
        ]
        assert type(kept) is type(contents)
        assert "disk full" in str(kept)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="index 2"):
        fitted(OPENING, 99, pin=[2])
    with pytest.raises(BudgetError) as caught:
        fitted([say("user", words(500))], 99, pin=[0])
    assert caught.value.needed == 507


def test_a_second_trim_leaves_the_first_ones_notes_whole():
    image = {"type": "image", "source": {"type": "base64", "data": data_url((1000, 1000))}}
    messages = [OPENING[1], *use([image, image, {"type": "text", "text": LOG}])]
    _, once = fitted(messages, 300, "claude-sonnet-4-5")
    for options in ({"budget": 90}, {"budget": 999, "max_result_tokens": 4}):
        _, twice = fitted(once, model="claude-sonnet-4-5", **options)
        assert str(twice).count("[Image removed to save space]") == 2
