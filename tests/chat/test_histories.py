"""Real agents' histories, in every message format."""

import gc
import json
import sys

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from tokenbudget import BudgetError, count_request, fit_request, get_tokenizer

from ..builders import (
    OPENING,
    TASK,
    TURNS,
    data_url,
    fitted,
    say,
    step,
    steps,
    talk,
    use,
    with_results,
    words,
)
from ..condense_samples import PYTEST, noise
from ..more_shapes import EVERY_SHAPE


def run(label, pairs=60):
    return [TASK, *(text for n in range(pairs) for text in (f"ls {n}", label + words(100)))]


@pytest.mark.parametrize("shape", TURNS)
def test_observations_are_results_so_the_task_stays(shape):
    key, messages = talk(shape, run("Observation:"))
    fit, kept = fitted(messages, 1000, key=key)
    assert kept[0] is messages[0]
    assert fit.dropped == tuple(range(1, fit.dropped[-1] + 1))
    assert len(fit.dropped) % 2 == 0
    assert fit.size.tokens > 900
    assert 0 in fitted(messages, 1000, key=key, observations=False, marks=False)[0].dropped
    fit, kept = fitted(messages, 3000, key=key, keep_results=2)
    assert not fit.dropped
    assert "cleared" in str(kept[2])
    assert kept[-3:] == messages[-3:]
    assert fitted(messages, 9999, key=key, max_result_tokens=20)[0].shortened == (
        *range(2, 121, 2),
    )


@pytest.mark.parametrize(
    "label",
    ["<returncode>0</returncode>", "<tool_response>", "[read_file for 'a'] Result:", "exitcode: 0"],
)
def test_labels_of_observations(label):
    assert 0 not in fitted(talk("completions", run(label))[1], 500)[0].dropped


def test_other_user_messages_stay_whole_beside_the_task():
    texts = run("Observation:")
    texts[116] = "Stop, and try the other port. " * 9
    fit, _ = fitted(talk("completions", texts)[1], 500, max_result_tokens=9, keep_results=0)
    assert not {0, 116} & {*fit.dropped, *fit.shortened}


@pytest.mark.parametrize("opening", ["Context: ", "Result: ", "", "The output is: ", "<doc>"])
def test_a_conversation_is_never_taken_for_an_agents(opening):
    messages = talk("completions", [opening + words(50)] * 41)[1]
    assert 0 in fitted(messages, 500)[0].dropped
    for how in (True, lambda message: message["role"] == "user"):
        assert 0 not in fitted(messages, 500, observations=how)[0].dropped


@pytest.mark.parametrize("shape", EVERY_SHAPE)
@pytest.mark.parametrize("lines", [400, 40_000])
def test_a_log_keeps_its_traceback_and_its_first_and_last_lines(shape, lines):
    tests = noise("tests/test_{}.py::test_{} PASSED\n", lines)
    log = (
        "collected 800\n" + tests[:15_000].rpartition("\n")[0] + "\n" + PYTEST + tests + "1 failed"
    )
    messages, model, key = with_results(shape, [log])
    kept = str(fitted(messages, 900, model, key)[1])
    assert all(part in kept for part in ("collected 800", "assert 25 == 30", "1 failed"))


def test_a_result_is_condensed_once_and_its_text_is_not_held(monkeypatch):

    from tokenbudget._shorten.condense import ranked

    reads, read = [], ranked.RANKINGS["log"]
    monkeypatch.setitem(ranked.RANKINGS, "log", lambda text: reads.append(1) or read(text))
    log = noise("[INFO] Fetched {} {}\n", 999, seed=7)
    before = sys.getrefcount(log)
    for size in range(1, 9):
        fitted([*OPENING, *step(99, log), *steps(size, "ok")], 900)
    gc.collect()
    assert reads == [1]
    assert sys.getrefcount(log) == before


@pytest.mark.parametrize("shape", EVERY_SHAPE)
def test_a_json_array_of_lines_keeps_both_ends(shape):
    lines = json.dumps([*(f"line {n} is fine" for n in range(999)), "ERROR: disk full"])
    messages, model, key = with_results(shape, [lines])
    kept = str(fitted(messages, 500, model, key)[1])
    assert "line 0 is" in kept
    assert "disk full" in kept


def with_a_large_call(shape):
    messages, model, key = with_results(shape, ["ok"] * 20)
    arguments = {"path": "a/b.py", "content": words(7200)}
    nineteenth = [
        m for m in messages if "look" in str(m) and "ok" not in str(m).replace("look", "")
    ][18]
    if shape == "completions":
        call = nineteenth["tool_calls"][0]
        call["function"] = call["function"] | {"arguments": json.dumps(arguments)}
    elif shape == "responses":
        nineteenth["arguments"] = json.dumps(arguments)
    elif shape == "langchain":
        nineteenth.tool_calls[0]["args"] = arguments
    elif shape == "pydantic_ai":
        nineteenth.parts[0].args = arguments
    elif shape == "gemini":
        nineteenth["parts"][0]["functionCall"]["args"] = arguments
    else:
        block = nineteenth["content"][0]
        block.get("toolUse", block)["input"] = arguments
    return messages, model, key


@pytest.mark.parametrize("shape", [s for s in EVERY_SHAPE if s not in ("langchain", "pydantic_ai")])
@pytest.mark.parametrize("step_tokens", [None, 1000])
def test_a_step_that_is_too_large_goes_alone_or_is_shortened(shape, step_tokens):
    messages, model, key = with_a_large_call(shape)
    fit, kept = fitted(messages, 4000, model, key, step_tokens=step_tokens)
    EVERY_SHAPE[shape][1](kept, messages)
    assert 2 <= len(fit.dropped) <= 3
    assert 'look(path="a/b.py", content=…)' in str(kept)
    fit, kept = fitted(messages, 4000, model, key, step_tokens=step_tokens, shorten_calls=True)
    assert not fit.dropped
    assert len(fit.shortened) == 1
    assert "a/b.py" in str(kept)


def test_shortened_arguments_are_json_in_every_copy():
    arguments = {"path": "a.py", "content": words(900)}
    block = {"type": "tool_use", "id": "t", "name": "run", "input": arguments}
    call = AIMessage([block], tool_calls=[{"id": "t", "name": "run", "args": arguments}])
    messages = [HumanMessage(TASK), call, use("ok")[1]]
    _, kept = fitted(messages, 300, shorten_calls=True)
    assert kept[1].tool_calls[0]["args"] == kept[1].content[0]["input"] != arguments
    request, _ = step(0, "ok")
    request["tool_calls"][0]["function"]["arguments"] = json.dumps(arguments)
    _, kept = fitted([OPENING[1], request, _], 300, shorten_calls=True)
    assert json.loads(kept[1]["tool_calls"][0]["function"]["arguments"])["path"] == "a.py"


@pytest.mark.parametrize("shape", TURNS)
def test_turns_still_alternate_after_a_pin(shape):
    key, messages = talk(shape, [f"Turn {n}." + words(60) for n in range(21)])
    for budget in range(160, 900, 37):
        fit, _ = fitted(messages, budget, key=key, pin=[0])
        kept = [index for index in range(21) if index not in fit.dropped]
        assert [index % 2 for index in kept] == [at % 2 for at in range(len(kept))]


def test_two_pinned_requests_get_a_minimal_reply_or_an_error():
    messages = talk("completions", [words(60)] * 5)[1]
    with pytest.raises(BudgetError) as caught:
        fitted(messages, 132, pin=[0, 4])
    _, kept = fitted(messages, caught.value.needed, pin=[0, 4])
    assert [message["content"] for message in kept] == [
        words(60),
        "…",
        words(60),
    ]


def screenshots(size, data):
    image = {"type": "image", "source": {"type": "base64", "data": data}}
    return [OPENING[1], *(message for _ in range(size) for message in use([image]))]


def test_the_apis_caps_on_images_and_bytes_hold():
    small = data_url((64, 64))
    fit = fit_request({"model": "claude-sonnet-4-5", "messages": screenshots(120, small)})
    assert fit.shortened == (*range(2, 41, 2),)
    assert str(fit.request).count("'image'") == 100
    fit = fit_request(
        {"model": "claude-sonnet-4-5", "messages": screenshots(9, small + "A" * 4_000_000)}
    )
    assert fit.shortened == (2, 4)
    assert len(json.dumps(fit.request)) < 32_000_000


def test_a_window_for_one_call():
    request = {"model": "gpt-4o", "max_tokens": 1, "messages": OPENING}
    assert fit_request(request, context_window=1024).max_input_tokens == 992
    assert get_tokenizer("gpt-4o").context_window == 128_000
    assert fit_request(request, tokenizer="gpt-4").max_input_tokens == 124_159


def test_a_training_example_asks_for_no_reply():
    tok, messages = get_tokenizer("gpt-4o"), [*OPENING, say("assistant", "Done.")]
    whole = count_request({"model": "gpt-4o", "messages": messages}).tokens
    assert tok.count_messages(messages, add_generation_prompt=False) == whole - 3
