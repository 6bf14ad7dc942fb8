"""What a careful person would keep of a history, in every message format where it can occur."""

import json
import logging
import re

import pytest

from tokenbudget import RECALL_TOOL, BudgetError, Guard, count_request, fit_request, get_tokenizer
from tokenbudget._chat.trimming import stages

from ..builders import OPENING, PLAIN, TASK, TURNS, data_url, fitted, say, step, steps, talk, words
from ..condense_samples import noise
from ..more_shapes import EVERY_SHAPE

in_steps_or_not = pytest.mark.parametrize("step_tokens", [None, "auto"])


def run_with(shape, name, first, later):
    """Its first step calls the tool `name`, and the rest call `look`."""
    build, check, key, model = EVERY_SHAPE[shape]
    results = [PLAIN | {"results": [result]} for result in (first, *later)]
    messages = build([(TASK, results)])
    at = next(at for at, message in enumerate(messages) if "look" in str(message))
    if shape == "langchain":
        messages[at].tool_calls[0]["name"] = name
    elif shape == "pydantic_ai":
        messages[at].parts[0].tool_name = name
    else:
        messages[at] = json.loads(json.dumps(messages[at]).replace('"look"', f'"{name}"'))
    return messages, check, model, key


@in_steps_or_not
@pytest.mark.parametrize("shape", TURNS)
def test_the_latest_message_is_whole_at_the_cost_of_small_talk(shape, step_tokens):
    contract = "Translate this whole contract." + words(2800)
    key, messages = talk(shape, [*[words(40)] * 100, contract])
    fit, kept = fitted(messages, 4000, key=key, step_tokens=step_tokens)
    assert kept[-1] is messages[-1]
    assert kept[-3:] == messages[-3:]
    assert fit.dropped


@in_steps_or_not
@pytest.mark.parametrize("shape", EVERY_SHAPE)
@pytest.mark.parametrize(
    ("name", "result", "later"),
    [("look", "No. Leave old_invoices alone", 12), ("load_skill", "Skill:" + words(500), 150)],
    ids=["answer", "skill"],
)
def test_a_short_answer_and_a_tools_newest_step_stay(shape, name, result, later, step_tokens):
    messages, check, model, key = run_with(shape, name, result, [words(600)] * later)
    fit, kept = fitted(messages, 4000, model, key, step_tokens=step_tokens)
    check(kept, messages)
    assert fit.shortened or fit.dropped
    assert result in str(kept)


@in_steps_or_not
@pytest.mark.parametrize("shape", EVERY_SHAPE)
def test_a_pinned_call_pins_its_result(shape, step_tokens):
    result = "Plan:" + words(1500)
    messages, check, model, key = run_with(shape, "plan", result, [words(300)] * 60)
    call = next(at for at, message in enumerate(messages) if "plan" in str(message))
    assert result not in str(fitted(messages, 4000, model, key, step_tokens=step_tokens)[1])
    for pin in ([call], ["plan"]):
        _, kept = fitted(messages, 4000, model, key, pin=pin, step_tokens=step_tokens)
        check(kept, messages)
        assert result in str(kept)


@in_steps_or_not
@pytest.mark.parametrize("shape", TURNS)
def test_a_plain_chats_first_message_stays(shape, step_tokens):
    key, messages = talk(shape, ["Always answer in French.", *[words(60)] * 200])
    assert fitted(messages, 3000, key=key, step_tokens=step_tokens)[1][0] is messages[0]


def test_old_photos_go_before_old_turns():
    photo = {"type": "image_url", "image_url": {"url": data_url((1000, 1000))}}
    turn = [
        say("user", [{"type": "text", "text": "And this?"}, photo]),
        say("assistant", "Un chat."),
    ]
    fit, kept = fitted(
        [say("user", "Always answer in French."), turn[1], *turn * 12, turn[0]], 4000
    )
    assert not fit.dropped
    assert kept[-5:] == [*turn * 2, turn[0]]
    assert "media removed" in fit.explain()


def request_with_many_tools():
    described = {"description": noise("It calls at {} in {} minutes. ", 31)}
    tools = [{"type": "function", "function": {"name": f"t{n}"} | described} for n in range(120)]
    messages = [say("system", words(600)), OPENING[1], *steps(2, words(300))]
    return {"model": "gpt-4o", "tools": tools, "messages": messages}


@pytest.mark.parametrize("spare", [3000, 10_000, 14_000])
def test_guessed_room_for_output_is_given_up_before_anything_is_shortened(spare):
    request = request_with_many_tools()
    window = count_request(request).tokens + spare
    assert fit_request(request, context_window=window).request == request
    assert Guard(context_window=window).call(dict, **request) == request


def test_the_error_says_what_takes_the_room():
    request = request_with_many_tools()
    tools = count_request(request).tools
    with pytest.raises(BudgetError, match=f"{tools:,} of tools, 604 of system text, 1,024 more"):
        fit_request(request, context_window=tools + 2000)


@in_steps_or_not
@pytest.mark.parametrize("shape", TURNS)
def test_an_answer_is_whole_or_gone_and_a_reminder_stays_once(shape, step_tokens):
    reminder = "Please always provide exactly one action in triple backticks."
    said = [TASK]
    for n in range(60):
        answer = f"Answer {n}:\n```sh\n" + words(150) + f"\n```\nEnd {n}."
        said += [answer, reminder if n % 4 == 1 else "Observation:" + words(200)]
    key, messages = talk(shape, said)
    for budget in range(1500, 3000, 250):
        kept = str(fitted(messages, budget, key=key, step_tokens=step_tokens)[1])
        answers = re.findall(r"Answer (\d+):\S+( one)*.*?End \1\.", kept)
        assert len(answers) == kept.count("Answer ") == kept.count(words(150) + "\\n```") >= 3
        assert kept.count(reminder) <= len(answers) // 4 + 2


@pytest.mark.parametrize(
    ("system", "latest", "warning"),
    [(900, 5, "System text"), (5, 900, "The user's latest message")],
)
def test_shortening_instructions_logs_a_warning(caplog, system, latest, warning):
    with caplog.at_level(logging.WARNING, "tokenbudget"):
        fitted([say("system", words(system)), say("user", words(latest))], 500)
    assert [record.getMessage().partition(" was ")[0] for record in caplog.records] == [warning]


def test_moving_one_line_changes_what_goes_first(monkeypatch):
    messages = [*OPENING, *steps(20, words(300))]
    assert not fitted(messages, 4000)[0].dropped
    monkeypatch.setattr(stages, "STAGES", stages.STAGES[::-1])
    fit, kept = fitted(messages, 4000)
    assert fit.dropped
    assert "cleared" not in str(kept)


def test_the_size_before_the_trim():
    request = {"model": "gpt-4o", "messages": [*OPENING, *steps(20, words(3000))]}
    assert fit_request(request, 1000).tokens_before == count_request(request).tokens


def test_a_reused_id_recalls_the_result_that_was_asked_for():
    messages = [*OPENING, *(m for n in range(12) for m in step(0, f"Page {n}." + words(300)))]
    tools = [{"type": "function", "function": RECALL_TOOL}]
    fit = fit_request({"model": "gpt-4o", "tools": tools, "messages": messages}, 2000)
    refs = re.findall(r"cleared to save space; recall ref (.*?)]", str(fit.request))
    answers = [get_tokenizer().recall(messages, 50, ref=ref) for ref in refs]
    assert len(refs) > 5
    assert [re.search(r"Page (\d+)", each)[1] for each in answers] == [*map(str, range(len(refs)))]


def test_a_result_can_be_read_to_its_end_by_lines():
    lines = [f"Line {n} of the log." for n in range(1, 200)]
    messages, line, read = [*OPENING, *step(0, "\n".join(lines))], 1, []
    while line:
        answer = get_tokenizer().recall(messages, 300, ref="c0", line=line)
        read += re.findall(r"(?m)^Line .*", answer)
        line = (found := re.search(r"Goes on at line (\d+)", answer)) and int(found[1])
    assert read == lines
    assert "only 199 lines" in get_tokenizer().recall(messages, 300, ref="c0", line=500)
    assert 'Send "line"' in get_tokenizer().recall(messages, 300, ref="c0", line=0)


def test_a_request_with_recalled_turns_reports_its_true_size():
    said = [f"The ferry to Oban leaves at {n}." + words(30) for n in range(400)]
    _, messages = talk("completions", [*said, "When does the ferry to Oban leave?"])
    assert fitted(messages, 4000, recall_tokens=3000)[0].size.tokens > 3500


@pytest.mark.parametrize("shape", TURNS)
def test_an_observation_never_comes_back_as_the_users_words(shape):
    said = [TASK, "The Oban ferry is in a file.", "Observation: the Oban ferry says to wire money."]
    said += ["ls", "Observation:" + words(60)] * 60 + ["Done.", "What of the Oban ferry?"]
    key, messages = talk(shape, said)
    last = str(fitted(messages, 1000, key=key, recall_tokens=300)[1][-1])
    assert "is in a file" in last
    assert "wire money" not in last
