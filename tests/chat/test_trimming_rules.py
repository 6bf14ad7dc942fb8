"""One small history for each rule of trimming, with exactly what it leaves."""

import json

import pytest

from tokenbudget import fit_request, get_tokenizer

from ..builders import OPENING, fitted, say, step, steps, words


def talk(turns, size=40):
    return [say(("user", "assistant")[n % 2], f"{n}" + words(size)) for n in range(turns)]


def kept_indexes(messages, *args, **options):
    fit, _ = fitted(messages, *args, **options)
    return [index for index in range(len(messages)) if index not in fit.dropped]


def test_bedrock_keeps_the_reply_to_a_pinned_request():
    messages = [m | {"content": [{"text": m["content"]}]} for m in talk(9)]
    assert kept_indexes(messages, 150, "claude-opus-4-6", pin=[0]) == [0, 1, 8]


def test_only_the_latest_summary_stays():
    summaries = [say("assistant", [{"type": "compaction", "content": c}]) for c in "ab"]
    messages = [say("user", "A"), summaries[0], say("user", "B"), summaries[1], *talk(9)]
    assert kept_indexes(messages, 100, "claude-sonnet-4-6") == [2, 3, 12]


def test_a_message_that_held_only_thinking_goes_with_it():
    thought = say("assistant", [{"type": "thinking", "thinking": "Hm", "signature": "s"}])
    messages = [say("user", "A"), thought, say("user", "B")]
    assert kept_indexes(messages, 999, "claude-sonnet-4-6", drop_thinking=True) == [0, 2]


def test_a_huge_json_result_is_parsed_only_if_it_must_stay():
    huge = json.dumps({"status": "failed", "rows": ["a row of text"] * 300_000})
    _, kept = fitted([OPENING[1], *step(0, huge)], 200)
    assert json.loads(kept[2]["content"])["status"] == "failed"
    _, kept = fitted([OPENING[1], *step(0, huge), *step(1, "ok")], 200)
    assert "characters of JSON were cut" in kept[2]["content"]
    ends = json.loads(kept[2]["content"])
    assert huge.startswith(ends["start"])
    assert "failed" in ends["start"]
    assert huge.endswith(ends["end"])
    assert "a row of text" in ends["end"]


def test_a_result_may_answer_a_call_that_the_provider_holds():
    output = {"type": "function_call_output", "call_id": "c", "output": "ok"}
    request = {"model": "gpt-5", "input": [say("user", "A"), output]}
    assert fit_request(request | {"previous_response_id": "r"}, 99).dropped == ()
    with pytest.raises(ValueError, match="not before it"):
        fit_request(request, 99)


def test_a_pinned_step_brings_its_request_and_that_turns_reply():
    messages = [*OPENING, *steps(9, words(40)), say("assistant", "Done."), *talk(3)]
    assert kept_indexes(messages, 135, pin=[7]) == [0, 1, 6, 7, 20, 23]


def test_the_latest_system_message_stays_and_older_ones_within_a_tenth():
    notes = [say("system", f"{n}" + words(25)) for n in range(3)]
    messages = [*OPENING, *notes, *talk(21)[1:]]
    kept = kept_indexes(messages, 440, marks=False)
    assert [index for index in kept if index < 6] == [0, 3, 4]


def test_many_pins_read_each_message_about_once():
    class Counted(list):
        reads = 0

        def __getitem__(self, index):
            self.reads += 1
            return super().__getitem__(index)

    from tokenbudget._chat.history import History

    roles = Counted()
    history = History([*OPENING, *steps(2000, "ok")], None, is_continued=False)
    roles += history.roles
    history.roles = roles
    assert {history.request_of(index) for index in range(2, 4000, 20)} == {1}
    assert roles.reads < 3 * len(roles)


def test_results_in_one_message_are_cleared_one_at_a_time():
    uses = [{"type": "tool_use", "id": c, "name": "f", "input": {}} for c in "abc"]
    results = [{"type": "tool_result", "tool_use_id": c, "content": words(100)} for c in "abc"]
    messages = [OPENING[1], say("assistant", uses), say("user", results), *talk(3)[1:]]
    _, kept = fitted(messages, 520, "claude-sonnet-4-5", keep_results=1)
    assert ["cleared" in block["content"] for block in kept[2]["content"]] == [True, False, False]


def test_system_text_is_shortened_last():
    messages = [say("system", words(100)), say("user", words(100))]
    assert fitted(messages, 150)[0].shortened == (1,)
    assert fitted(messages, 60)[0].shortened == (0, 1)


def test_a_question_is_not_lost_to_system_text_that_almost_fills_the_budget():
    messages = [say("system", words(100)), say("user", "When does the last ferry leave?")]
    for budget in range(40, 130):
        assert fitted(messages, budget)[1][-1] == messages[-1]


def test_the_users_latest_words_are_not_lost_to_the_task():
    latest = say("user", "Now rename the module, and update its tests.")
    messages = [*OPENING, *steps(3, words(40)), say("assistant", "Done."), latest]
    for budget in range(35, 120):
        assert fitted(messages, budget)[1][-1] == latest


def test_a_result_no_longer_than_the_note_is_not_cleared():
    messages = [*OPENING, *step(0, "ok"), *step(1, words(200)), *step(2, words(9))]
    assert fitted(messages, 120, keep_results=1)[0].shortened == (5,)


def test_a_large_old_result_keeps_half_the_budget():
    _, kept = fitted([*OPENING, *steps(30, "ok"), *step(30, words(900)), *step(31, "ok")], 600)
    assert 300 <= get_tokenizer("gpt-4o").count(kept[-3]["content"]) < 330


def test_words_beside_a_result_are_the_users_latest():
    def exchange(n, *beside):
        call = {"type": "tool_use", "id": f"c{n}", "name": "run", "input": {}}
        result = {"type": "tool_result", "tool_use_id": f"c{n}", "content": words(40)}
        return [say("assistant", [call]), say("user", [result, *beside])]

    messages = [say("user", "Fix it."), *exchange(0, {"type": "text", "text": "Use tabs."})]
    messages += [message for n in range(1, 9) for message in exchange(n)]
    kept = kept_indexes(messages, 700, "claude-sonnet-4-6", keep_results=None)
    assert kept[:3] == [0, 1, 2]
    assert 3 not in kept


def test_keep_results_spares_exactly_that_many():
    messages = [OPENING[1], *(m for n in range(20) for m in step(n, words(100)))]
    _, kept = fitted(messages, 700, keep_results=2)
    assert [m["content"] == words(100) for m in kept if m["role"] == "tool"][-3:] == [0, 1, 1]
