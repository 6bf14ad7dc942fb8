"""What a history keeps with no options, in every message format."""

import json
from itertools import pairwise

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from pydantic_ai import messages as pai

from tokenbudget import Guard, count_request, fit_request, get_tokenizer

from .. import chat_shapes
from ..builders import (
    OPENING,
    PLAIN,
    TASK,
    TURNS,
    fitted,
    say,
    steps,
    talk,
    with_results,
    without_note,
    words,
)
from ..condense_samples import noise
from ..more_shapes import EVERY_SHAPE


@pytest.mark.parametrize("shape", TURNS)
def test_a_paste_never_costs_the_turns_around_it(shape):
    turns = ["Noted.", "When are fees due?", "Monthly.", "Thanks."]
    key, messages = talk(shape, ["fees are due monthly.\n" * 4000, *turns])
    sent = Guard(10_000).call(dict, model="gpt-4o", **{key: messages})
    assert sent[key][1:] == messages[1:]
    assert count_request(sent).tokens > 6000


def test_the_turns_outlive_a_paste_however_long_the_chat_goes_on():
    _, messages = talk("completions", ["fees are due monthly.\n" * 40_000, *["Go on."] * 204])
    for end in (5, 205):
        sent = Guard().call(dict, model="gpt-4o", messages=messages[:end])
        assert sent["messages"][1:] == messages[1:end]
        assert count_request(sent).tokens > 0.6 * 108_267


DOCUMENT = noise("It calls at {} in {} minutes. ", 900)
ANSWER, QUESTION = "The Zanzibar ferry leaves at dawn. ", "When does the Zanzibar ferry leave?"


@pytest.mark.parametrize("shape", TURNS)
@pytest.mark.parametrize("layout", ["{q}\n\n{doc}", "{doc}\n\n{q}", "{doc}{q}", "{doc}|Read.|{q}"])
def test_a_paste_keeps_the_passage_that_answers_the_question(shape, layout):
    texts = layout.format(q=QUESTION, doc=DOCUMENT + ANSWER + DOCUMENT).split("|")
    key, messages = talk(shape, texts)
    kept = str(fitted(messages, 1000, key=key)[1])
    assert ANSWER.strip() in kept
    assert QUESTION in kept


def test_an_old_attachment_becomes_a_note_before_its_turn_goes():
    files = [{"type": "file", "file": {"file_id": f"f{n}"}} for n in range(3)]
    messages = [
        *talk("completions", ["Hi", "Hello"])[1],
        say("user", files),
        *talk("completions", ["", "Read.", "So?"])[1][1:],
    ]
    fit, kept = fitted(messages, 2000)
    assert (fit.dropped, fit.shortened) == ((), (2,))
    assert kept[2]["content"][0]["text"] == "[File removed to save space]"


@pytest.mark.parametrize("shape", EVERY_SHAPE)
@pytest.mark.parametrize("step_tokens", [None, 1200])
def test_the_task_and_the_users_words_outlive_the_steps(shape, step_tokens):
    build, check, key, model = EVERY_SHAPE[shape]
    step = PLAIN | {"results": [words(300)], "say": words(60)}
    messages = build([(TASK, [step]), ("Use tabs.", [step] * 20), ("continue", [step] * 90)])
    fit, kept = fitted(messages, 4000, model, key, step_tokens=step_tokens)
    check(kept, messages)
    assert fit.dropped
    assert [text for text in (TASK, "Use tabs.", "continue") if text not in str(kept)] == []


def test_the_users_later_words_take_at_most_a_quarter():
    turns = [
        m for n in range(60) for m in (say("user", f"Note {n}." + words(40)), *steps(3, words(200)))
    ]
    _, kept = fitted([*OPENING, *steps(1, "ok"), *turns], 4000, marks=False, keep_results=None)
    spoken = [message for message in kept if message["role"] == "user"]
    assert spoken[0] == OPENING[1]
    assert 12 < len(spoken) < 28


def test_a_plain_chat_loses_its_oldest_turns():
    _, messages = talk("completions", [f"Turn {n}." + words(40) for n in range(61)])
    _, kept = fitted(messages, 1000)
    assert without_note(kept)[-15:] == messages[-15:]
    assert "Turn 2." not in str(kept)


@pytest.mark.parametrize("shape", EVERY_SHAPE)
def test_old_results_go_first_and_the_gap_is_marked(shape):
    messages, model, key = with_results(shape, [f"Result {n}." + words(300) for n in range(250)])
    fit, kept = fitted(messages, 4000, model, key)
    EVERY_SHAPE[shape][1](kept, messages)
    assert f"[… {len(fit.dropped)} earlier messages]\\nlook(" in str(kept)
    assert str(kept).count("Result cleared") > 15
    assert all(f"Result {n}." in str(kept) for n in range(246, 250))
    assert "earlier messages" not in str(fitted(messages, 4000, model, key, marks=False)[1])


def test_cleared_steps_take_at_most_half_and_the_note_a_twentieth():
    fit, kept = fitted([*OPENING, *steps(250, words(300))], 4000)
    sizes = dict(zip(map(id, kept), fit.size.messages, strict=True))
    cleared = [at for at, message in enumerate(kept) if "cleared" in str(message)]
    assert 1800 < sum(fit.size.messages[cleared[0] - 1 : cleared[-1] + 1]) <= 2000
    assert 100 < sum(sizes.values()) - sum(sizes[id(m)] for m in without_note(kept)) <= 200


def test_a_note_that_would_take_over_a_twentieth_is_left_out():
    assert "earlier" not in str(fitted([*OPENING, *steps(50, "ok")], 200)[1])


def test_truncate_messages_adds_no_note():
    kept = get_tokenizer("gpt-4o").truncate_messages([*OPENING, *steps(900, "ok")], 4000)
    assert kept == without_note(kept)


def test_the_note_changes_only_when_the_cut_moves():
    messages = [*OPENING, *steps(260, words(100))]
    fits = [fitted(messages[:end], 4000, step_tokens=1200)[0] for end in range(400, 523, 2)]
    for old, new in pairwise(fits):
        assert (old.request["messages"][3] == new.request["messages"][3]) == (
            old.dropped == new.dropped
        )


def thinking_run(thinks):
    return chat_shapes.anthropic(
        [(TASK, [PLAIN | {"results": [words(200)], "think": each} for each in thinks])]
    )


def test_only_the_thinking_that_a_trim_invalidates_is_removed():
    messages = thinking_run([True] * 30)
    assert fitted(messages, 99_000, "claude-opus-5-6")[1] == messages
    fit, kept = fitted(messages, 6000, "claude-opus-5-6")
    assert [at for at, message in enumerate(kept) if "signature" in str(message)] == [1]
    assert "thinking removed" in fit.explain()
    assert str(fitted(messages, 6000, "claude-opus-4-6")[1]).count("signature") == 30


def test_a_callers_own_block_binding_wins():
    thinking = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    request = {
        "model": "claude-opus-5-6",
        "thinking": thinking,
        "messages": thinking_run([True] * 30),
    }
    assert str(fit_request(request, 6000).request["messages"][-6:]).count("signature") == 3


def test_a_turns_only_thinking_stays_and_still_opens_its_turn():
    messages = thinking_run([True] + [False] * 90)
    fit, kept = fitted(messages, 3000, "claude-sonnet-4-5")
    at = kept.index(messages[1])
    assert fit.dropped
    assert "earlier messages]" in kept[at - 1]["content"]
    assert not any(isinstance(message["content"], str) for message in kept[at:])


def test_dropping_langchains_reasoning_drops_the_ids_that_need_it():
    call = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "f", "arguments": "{}"}
    answer = AIMessage([{"type": "reasoning", "id": "rs_1", "summary": []}, call])
    _, kept = fitted([HumanMessage("Hi"), answer], 999, drop_thinking=True)
    assert kept[1].content == [{key: value for key, value in call.items() if key != "id"}]


CONTROL = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
BREAKPOINTS = {
    "anthropic": (say("user", [{"type": "text", "text": "Old.", **CONTROL}]), "'ttl': '1h'"),
    "completions": (say("user", "Old.") | CONTROL, "'ttl': '1h'"),
    "bedrock": (say("user", [{"text": "Old."}, {"cachePoint": {"type": "default"}}]), "cachePoint"),
    "langchain": (HumanMessage([{"type": "text", "text": "Old.", **CONTROL}]), "'ttl': '1h'"),
    "pydantic_ai": (
        pai.ModelRequest([pai.UserPromptPart(["Old.", pai.CachePoint()])]),
        "CachePoint",
    ),
}


@pytest.mark.parametrize("shape", BREAKPOINTS)
def test_a_dropped_breakpoint_moves_to_the_nearest_message(shape):
    marked, sign = BREAKPOINTS[shape]
    key, messages = talk(shape, [words(60)] * 41)
    messages[2] = marked
    fit, kept = fitted(messages, 1000, "claude-sonnet-4-5", key, marks=False)
    assert 2 in fit.dropped
    assert [at for at, message in enumerate(without_note(kept)) if sign in str(message)] == [0]


def test_explain_and_repr_hold_no_text():
    request = {"model": "gpt-4o", "messages": [*OPENING, *steps(150, "secret" + words(300))]}
    fit = fit_request(request, 4000)
    heading, _, dropped, cleared, *_ = fit.explain().split("\n")
    assert heading.startswith(f"{count_request(request).tokens:,} → {fit.size.tokens:,} tokens")
    assert dropped.split()[:4] == ["2", "to", str(fit.dropped[-1]), "dropped"]
    assert "result cleared" in cleared
    assert "secret" not in fit.explain() + repr(fit)
    assert "secret" in json.dumps(fit.request)
