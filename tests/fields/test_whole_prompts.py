"""`fit` on a whole prompt: a history, ranked passages, a log, records and a data frame's cells."""

import json
import math
import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.prompts import ChatPromptTemplate, PromptTemplate

from tokenbudget import Rule, count_request, get_tokenizer

from .. import texts
from ..builders import OPENING, ROOT, steps, words
from ..chat_shapes import conversations
from ..condense_samples import CARGO, SAMPLES, noise
from ..more_shapes import EVERY_SHAPE

URL = "https://example.com/a/very/long/path/to/thing"
PASSAGES = [noise("It calls at {} in {} minutes. ", 5, seed) for seed in range(200)]
PASSAGES[149] = "The Zanzibar ferry leaves at dawn."


@pytest.mark.parametrize("shape", EVERY_SHAPE)
@given(conversation=conversations, budget=st.integers(20, 1200))
def test_a_history_is_valid_at_every_budget(shape, conversation, budget):
    build, check, key, model = EVERY_SHAPE[shape]
    *earlier, (request, turn) = conversation
    history = build([*earlier, (f"Latest: {request}", turn)])
    rules = {"history": Rule(format="messages")}
    fit = get_tokenizer(model).fit(
        {"history": history, "q": "Why?"}, budget, [..., "q"], rules=rules
    )
    kept = fit.value["history"]
    assert fit.tokens <= budget
    assert fit.fields["history"].dropped_items == len(history) - len(kept)
    if kept:
        check(kept, history)
    # From here on, there is room for any latest turn, shortened, so nothing excuses losing it.
    if budget >= 600:
        assert "Latest:" in str(kept)
        assert kept == history or fit.tokens >= 0.6 * budget
    assert kept == history or count_request({"model": model, key: history}).tokens > budget - 20


@pytest.mark.parametrize(
    "rule",
    [Rule(), Rule(keep="tail"), Rule(keep="head"), Rule(keep="both"), Rule(whole_items=True)],
)
def test_no_rule_parts_a_call_from_its_result(tok, rule, caplog):
    history = [*OPENING, *steps(20, words(30))]
    for budget in range(200, 300, 7):
        kept = tok.truncate_object({"h": history}, budget, rules={"h": rule})["h"]
        calls = [call["id"] for message in kept for call in message.get("tool_calls", ())]
        assert calls
        assert calls == [message["tool_call_id"] for message in kept if message["role"] == "tool"]
    assert not caplog.records


@pytest.mark.parametrize("wrap", [str, Document, lambda text: {"text": text, "url": URL}])
def test_a_query_or_a_score_keeps_the_answer_in_its_place(tok, wrap):
    docs, calls = [*map(wrap, PASSAGES)], []

    def score(items):
        calls.append(items)
        return [float("Zanzibar" in str(item)) for item in items]

    for rule in (Rule(query="When is the ferry to Zanzibar?"), Rule(score=score)):
        fit = tok.fit({"docs": docs, "q": words(50)}, 400, rules={"docs": rule}, render=str)
        *first, last = fit.value["docs"]
        assert last == docs[149]
        assert first[:3] == docs[:3]
        assert fit.tokens > 370
    assert calls == [docs]


def test_the_last_item_chosen_is_condensed_by_the_query(tok):
    docs = [words(300), " ".join(PASSAGES)]
    [kept] = tok.truncate_object({"d": docs}, 99, rules={"d": Rule(query="zanzibar")})["d"]
    assert PASSAGES[149] in kept
    assert "[…]" in kept


@pytest.mark.parametrize("wrap", [str, lambda log: {"id": 1, "out": log}, lambda log: [log]])
def test_a_log_keeps_its_failure_and_is_ranked_once(tok, wrap, monkeypatch):
    from tokenbudget._shorten.condense import ranked

    reads, read = [], ranked.RANKINGS["log"]
    monkeypatch.setitem(ranked.RANKINGS, "log", lambda text: reads.append(1) or read(text))
    obj = {"title": "Build 7", "log": wrap(SAMPLES["log"])}
    fit = tok.fit(obj, 500, rules={"log": Rule(format="log")}, render=json.dumps)
    assert json.dumps(CARGO)[1:-1] in fit.text
    assert 450 < fit.tokens <= 500
    assert reads == [1]


@pytest.mark.parametrize(
    "options",
    [
        {"format": "log", "keep": "tail"},
        {"query": "a", "marker": "…"},
        {"query": "a", "score": "rank"},
    ],
)
def test_rules_that_contradict_themselves(options):
    with pytest.raises(ValueError):
        Rule(**options)


ISSUE = {f"link{n}_url": f"{URL}/{n}" for n in range(20)} | {
    "body": words(60),
    "title": "Disk full",
}


def test_the_title_and_body_outlive_the_links(tok):
    kept = tok.truncate_object(ISSUE, 100, [..., "body", "title"])
    assert (kept["title"], kept["body"]) == (ISSUE["title"], ISSUE["body"])
    assert sorted(kept[key] == ISSUE[key] for key in ISSUE if kept[key]) == [True] * 4
    kept = tok.truncate_object(ISSUE, 10, [..., "body", "title"])
    assert (kept["title"], kept["body"]) == ("Disk full", words(8))


def test_preferred_paths_come_first_and_may_be_shortened(tok):
    kept = json.loads(tok.truncate_json(ISSUE, 40, prefer=["title", "body"]))
    assert [*kept] == ["body", "title", "…"]
    assert kept["body"].endswith("…")
    issues = [ISSUE | {"title": f"Bug {n}"} for n in range(9)]
    kept = json.loads(tok.truncate_json(issues, 160, prefer=["*.title", "4.body"]))
    assert [each["title"] for each in kept] == [f"Bug {n}" for n in range(9)]
    assert [at for at, each in enumerate(kept) if "body" in each] == [4]
    assert tok.truncate_json(ISSUE, 1, prefer=["body", "missing"]) == "{}"


def test_a_step_may_be_a_pattern(tok):
    data = {"*_url": 1, "a_url": 2, "user": {"html_url": 3, "[id]": 4}}
    kept = tok.truncate_json(data, 99, drop=["**.*_url"])
    assert kept == '{"a_url":2,"user":{"[id]":4}}'
    assert not any(tok.truncate_object(ISSUE, 70, ["*_url"])[key] for key in [*ISSUE][:20])


@pytest.mark.parametrize("address", [URL, "someone.with.a.long.name@mail.example.com"])
def test_an_address_is_whole_or_gone(tok, address):
    for budget in range(40):
        assert tok.truncate_object({"a": address, "q": "why"}, budget)["a"] in ("", address)
        assert {*tok.truncate_object({"a": [address] * 3}, budget)["a"]} <= {address}
    assert tok.truncate_object({"a": address, "q": words(9)}, 8)["q"] == words(8)
    assert tok.truncate_object({"a": address}, 5, rules={"a": Rule(marker="…")})["a"].endswith("…")


@pytest.mark.parametrize("render", [None, lambda fields: "\n".join(fields["files"].values())])
def test_a_large_dict_of_texts_keeps_every_key_while_it_can(tok, render):
    files = {f"part_{n}.py": texts.CODE[n * 999 : n * 999 + 9000] for n in range(65)}
    fit = tok.fit({"files": files}, 16_000, render=render)
    assert [*fit.value["files"]] == [*files]
    assert fit.fields["files"].dropped_items == 0
    assert min(map(tok.count, fit.value["files"].values())) > 150
    assert fit.tokens > 15_900
    fit = tok.fit({"files": files}, 900, render=render)
    assert 0 < fit.fields["files"].dropped_items == len(files.keys() - fit.value["files"].keys())


@pytest.mark.parametrize("missing", [math.nan, np.float32("nan"), pd.NA, pd.NaT])
def test_missing_cells_count_as_nothing(tok, missing):
    kept = tok.truncate_object({"text": words(50), "note": missing}, 9)
    assert kept["note"] is missing
    assert kept["text"] == words(9)
    assert tok.count_batch(["a", missing]) == [1, 0]
    assert [*tok.batches(["a", missing], 9)] == [["a", ""]]


def test_an_array_shrinks_as_a_list_does(tok):
    cells = {"ids": np.arange(500), "rows": np.eye(9, dtype=int), "tags": np.array([words(9)] * 9)}
    for key, array in cells.items():
        kept = tok.truncate_object(pd.Series({key: array, "n": math.nan}), 45)[key]
        assert kept.dtype == array.dtype
        assert 1 < len(kept) < len(array)
        assert (kept == array[: len(kept)]).all()

    def render(fields):
        return str(len(fields["ids"])) + " one" * (len(fields["ids"]) % 500)

    assert tok.truncate_object(cells, 9, render=render)["ids"] is cells["ids"]
    kept = tok.truncate_object(cells, 20, ["ids"], render=lambda f: str(f["ids"].tolist()))
    assert 3 < len(kept["ids"]) < 9


def test_a_whole_frame_is_refused(tok):
    for call in (tok.count_batch, lambda frame: tok.batches(frame, 9)):
        with pytest.raises(TypeError, match="Pass a column"):
            call(pd.DataFrame({"text": ["a"]}))


def test_langchains_prompts_render(tok):
    chat = ChatPromptTemplate([("system", "Be brief."), ("user", "{doc}")])
    fit = tok.fit({"doc": words(99)}, 30, render=chat.invoke)
    assert tok.count_messages(fit.messages) == fit.tokens == 30
    assert tok.fit({"doc": words(99)}, 3, render=PromptTemplate.from_template("A{doc}").invoke).text


def test_the_example(capsys):
    fit = runpy.run_path(str(ROOT / "examples" / "rag_prompt.py"))["fit"]
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("runbook/149", "ERROR disk quota", "day 40"))
    assert 360 < fit.tokens == get_tokenizer("gpt-4o").count_messages(fit.messages) <= 400
