"""What `fit` and `truncate_object` keep when they are given no rules."""

import json
import pickle
import re
import runpy
import subprocess

import pytest
from langchain_core.documents import Document

from benchmarks.outlines import source_changes
from tokenbudget import Rule, get_tokenizer

from .. import texts, zoo
from ..builders import ROOT, words
from ..condense_samples import CARGO, SAMPLES, noise

ROWS = {
    "commas": ",".join(f"cell{n}" for n in range(70))[:480],
    "numbers": ",".join(str(100 + n) for n in range(120)),
    "semicolons": ";".join(f"cell{n}" for n in range(60)),
    "a URL first": "https://example.com/1," + ",".join(f"cell{n}" for n in range(60)),
    "minified JSON": json.dumps({f"k{n}": n for n in range(50)}, separators=(",", ":")),
}


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
def test_a_row_with_no_space_is_shortened(tok, row):
    in_json = json.loads(tok.truncate_json({"row": row}, 60))["row"]
    [record] = tok.truncate_object({"rows": [{"id": 1, "row": row}]}, 60)["rows"]
    for kept in (in_json, record["row"]):
        assert len(kept) > 50
        assert row.startswith(kept.removesuffix("…"))


@pytest.mark.parametrize("path", ["files.src/a.py", "files.*.py", "**.src/a.py", "*.src/a.*"])
def test_a_path_finds_a_key_that_holds_dots(tok, path):
    files = {"src/a.py": words(60), "src/a": words(60), "README.md": words(600)}
    kept = tok.truncate_object({"files": files}, 120, rules={path: Rule(pinned=True)})["files"]
    assert kept["src/a.py"] == words(60)
    assert kept["src/a"] != words(60)


def test_a_rule_for_some_files_leaves_the_others_free_to_shrink(tok):
    obj = {"files": {"a.py": words(600), "README.md": words(600)}}
    kept = tok.truncate_object(obj, 120, rules={"files.*.py": Rule(max_tokens=20)})["files"]
    assert tok.count(kept["a.py"]) == 20
    assert 80 < tok.count(kept["README.md"]) < 100


def test_json_paths_find_keys_that_hold_dots(tok):
    data = {"files": {"a.py": 1, "a.lock": 2}}
    assert tok.truncate_json(data, 99, drop=["files.*.lock"]) == '{"files":{"a.py":1}}'


FILLS = {
    "chunk": lambda tok, text, n: next(tok.chunk(text, n)).text,
    "truncate": lambda tok, text, n: tok.truncate(text, n),
    "condense": lambda tok, text, n: tok.condense(text.replace(" ", "\n"), n).text,
    "fit": lambda tok, text, n: tok.fit({"a": text}, n, render="{a}".format_map).text,
    "truncate_object": lambda tok, text, n: tok.truncate_object({"a": text}, n)["a"],
    "truncate_json": lambda tok, text, n: tok.truncate_json([text], n),
}


@pytest.mark.parametrize("fill", FILLS.values(), ids=FILLS)
@pytest.mark.parametrize("add_special_tokens", [False, True])
@pytest.mark.parametrize("budget", [255, 256])
def test_an_embedding_models_window_holds_cls_and_sep(fill, add_special_tokens, budget, caplog):
    tok = get_tokenizer(zoo.MINILM, slow_call_ms=None, add_special_tokens=add_special_tokens)
    kept = fill(tok, "word " * 600, budget)
    assert 245 <= len(zoo.pretrained(zoo.MINILM)(kept)["input_ids"]) <= tok.context_window == 256
    assert not caplog.records


def test_a_budget_is_lowered_only_at_the_windows_edge():
    tok = get_tokenizer(zoo.MINILM, slow_call_ms=None)
    kept = [tok.count(tok.truncate("word " * 600, budget)) for budget in (254, 256, 300)]
    assert kept == [254, 254, 300]
    assert not tok.fits("word " * 255, 256)


PROSE = "The harbourmaster reconsidered the unseasonable timetable yesterday. " * 300
NESTINGS = {
    "field": (lambda value: value, lambda kept: kept),
    "member": (lambda value: {"id": 7, "out": value}, lambda kept: kept["out"]),
    "deep": (lambda value: {"a": {"b": [{"out": value}]}}, lambda kept: kept["a"]["b"][0]["out"]),
}


@pytest.fixture(params=[(nesting, render) for nesting in NESTINGS for render in (None, str)])
def cut(request, tok):
    """What a method keeps of a value, at each depth, with and without a template."""
    nesting, render = request.param
    wrap, unwrap = NESTINGS[nesting]

    def kept(value, budget, method="fit", **options):
        result = getattr(tok, method)({"x": wrap(value)}, budget, render=render, **options)
        return unwrap(getattr(result, "value", result)["x"])

    return kept


def test_a_log_keeps_its_failure(cut):
    assert CARGO in cut(SAMPLES["log"], 400)


def test_a_diff_names_every_file(cut):
    kept = cut(SAMPLES["diff"], 400)
    assert [
        name for name in ("src/a.py", "src/b.py", "package-lock.json") if name not in kept
    ] == []


def test_json_text_stays_valid(cut):
    text = json.dumps({"items": [{"n": n} for n in range(900)], "status": "failed"}, indent=1)
    kept = json.loads(cut(text, 200))
    assert kept["status"] == "failed"
    assert len(kept["items"]) > 10


def test_prose_is_cut_between_words_and_marked(cut):
    for budget in range(40, 70):
        head, tail = cut(PROSE, budget).split("…")
        assert len(head + tail) > 80
        assert PROSE.startswith(head + " ")
        assert PROSE.endswith(tail)
        assert tail[:1] in ("", " ")


ORDER = "Reply only with JSON. Add no other words."
SYSTEM_PROMPTS = {
    "prose": f"You work at a pier. {PROSE[:4000]}\n\n{ORDER}",
    "Markdown": "".join(f"## Rule {n}\n\nBe **brief**. {PROSE[:480]}\n\n" for n in range(9))
    + ORDER,
}


@pytest.mark.parametrize("kind", SYSTEM_PROMPTS)
@pytest.mark.parametrize("query", [None, "What did the harbourmaster say of the timetable?"])
@pytest.mark.parametrize("wrap", [str, lambda text: {"id": 7, "text": text}])
def test_a_field_of_prose_keeps_its_ending(tok, kind, query, wrap):
    obj = {"system": wrap(SYSTEM_PROMPTS[kind]), "log": SAMPLES["log"]}
    assert ORDER in tok.fit(obj, 500, query=query, render=str).text


def test_a_text_in_a_list_keeps_its_start(tok):
    [kept] = tok.fit({"docs": [PROSE + ORDER]}, 99).value["docs"]
    assert PROSE.startswith(kept.removesuffix("…"))


def test_a_rule_with_only_limits_leaves_the_method_to_the_kind(tok):
    obj = {"log": SAMPLES["log"]}
    assert CARGO in tok.fit(obj, 9999, rules={"log": Rule(max_tokens=400)}).value["log"]
    plain = tok.fit(obj, 9999, rules={"log": Rule(keep="head", max_tokens=400)}).value["log"]
    assert plain == tok.truncate(obj["log"], 400) == tok.truncate_object(obj, 400)["log"]


def test_telling_what_prose_is_reads_a_sample():
    costs = []
    for times in (1, 300):
        tok, recorder = zoo.recorded()
        tok.fit({"text": (PROSE + "\n\n") * times}, 200)
        costs.append(recorder.chars)
    assert costs[1] <= costs[0] < len(PROSE)


def test_a_text_past_the_limit_for_condensing_keeps_its_ends(tok, monkeypatch):
    monkeypatch.setattr("tokenbudget._shorten.shortener.MAX_CONDENSED_CHARS", 1000)
    head, tail = tok.fit({"log": SAMPLES["log"]}, 100).value["log"].split("\n…\n")
    assert SAMPLES["log"].startswith(head)
    assert SAMPLES["log"].endswith(tail)
    assert min(len(head), len(tail)) > 60


CHAT = [{"role": ("user", "assistant")[n % 2], "content": f"Turn {n}."} for n in range(20)]


@pytest.mark.parametrize("method", ["fit", "truncate_object"])
def test_a_history_keeps_its_newest_turns(cut, method):
    kept = cut(CHAT, 130, method)
    assert 4 <= len(kept) < 20
    assert kept == CHAT[-len(kept) :]


def test_a_history_ignores_the_query(cut):
    kept = cut(CHAT, 130, query="Turn 3")
    assert kept == CHAT[-max(len(kept), 4) :]


def test_records_that_only_look_like_messages_keep_their_start(tok):
    for row in ({"role": "user", "name": "Ann"}, {"role": "admin", "content": "x"}):
        rows = [row | {"id": n} for n in range(50)]
        assert tok.truncate_object({"rows": rows}, 60)["rows"][:2] == rows[:2]


def test_a_history_that_no_api_accepts_still_keeps_its_newest_turns(tok):
    history = [*CHAT, {"role": "tool", "tool_call_id": "gone", "content": "ok"}, CHAT[0]]
    assert tok.truncate_object({"h": history}, 80)["h"][-4:] == history[-4:]


@pytest.mark.parametrize(
    "number", ["1250000", "1,250,000.50", "1 250 000", "1.250.000,5", "12'500", "6.02e-23", "12:45"]
)
@pytest.mark.parametrize("rule", [Rule(), Rule(keep="tail"), Rule(keep="both", marker="…")])
def test_no_cut_falls_inside_a_number(tok, number, rule):
    text, seen = f"The fee that we agreed on is {number} dollars, or so they say.", set()
    for obj in ({"x": text}, {"x": [text]}, {"x": {"text": text}}, {"x": [{"text": text}]}):
        for budget in range(2, 30):
            for method in (tok.truncate_object, lambda *a, **k: tok.fit(*a, **k).value):
                kept = str(method(obj, budget, rules={"x": rule})).replace("1 more", "")
                assert number in kept or not re.search(r"\d", kept), kept
                seen.add(number in kept)
    assert seen == {True, False}


def test_json_and_condensed_lines_keep_numbers_whole(tok):
    text = "fee 1250000 " * 200
    for budget in range(20, 60):
        for kept in (tok.truncate_json({"a": text}, budget), tok.condense(text, budget).text):
            assert {*re.findall(r"\d+", kept)} == {"1250000"}


@pytest.mark.parametrize(
    "pair",
    [(PROSE[:300], 0.9), (Document(PROSE[:300]), 0.9), ("A title", PROSE[:300]), [PROSE[:300], 1]],
)
@pytest.mark.parametrize("method", ["fit", "truncate_object"])
def test_pairs_stay_whole(tok, pair, method):
    seen = []

    def render(fields):
        seen.append(fields["hits"])
        return "\n".join(f"{first} {second}" for first, second in fields["hits"])

    for budget in range(100, 220, 7):
        getattr(tok, method)({"hits": [pair] * 5}, budget, render=render)
    assert {len(hits) for hits in seen} >= {2, 3}


def test_a_tuple_field_keeps_every_member_or_goes(tok):
    assert tok.truncate_object({"hit": (PROSE, 0.9)}, 20)["hit"][1] == 0.9
    assert tok.truncate_object({"hit": (PROSE, 0.9)}, 2) == {"hit": ()}
    assert tok.truncate_object({"docs": ("a b", "c d", "e f")}, 4) == {"docs": ("a b", "c d")}


def test_a_query_serves_every_field_without_a_rule(tok):
    passages = [noise("It calls at {} in {} minutes. ", 5, seed) for seed in range(99)]
    passages[70] = "The Zanzibar ferry leaves at dawn."
    obj = {"list": passages, "text": " ".join(passages), "ruled": " ".join(passages)}
    obj["dict"] = {f"k{n}": passage for n, passage in enumerate(passages)}
    kept = tok.fit(obj, 600, rules={"ruled": Rule(keep="head")}, query="Zanzibar?").value
    assert [key for key in obj if passages[70] in str(kept[key])] == ["list", "text", "dict"]


@pytest.mark.parametrize("depth", [0, 8])
def test_all_of_an_item_is_searched(tok, depth):
    def record(n):
        lines = [f"stop {n} of the bus" for _ in range(100)]
        lines[79] = "the ferry" if n == 6 else lines[79]
        for _ in range(depth):
            lines = {"inner": lines}
        return {"id": n, "lines": lines}

    obj, rules = {"docs": [*map(record, range(9))]}, {"docs": Rule(query="ferry")}
    [kept] = tok.truncate_object(obj, 200, rules=rules)["docs"]
    assert kept["id"] == 6
    assert "the ferry" in str(kept)


def test_a_weight_is_a_share_within_the_tier(tok):
    obj = {"a": words(500), "b": words(500), "c": words(10)}
    kept = tok.truncate_object(obj, 210, rules={"a": Rule(weight=3)})
    assert [*map(tok.count, kept.values())] == [150, 50, 10]
    kept = tok.truncate_object({"d": obj}, 226, rules={"d.b": Rule(weight=0.5)})["d"]
    assert tok.count(kept["a"]) == pytest.approx(2 * tok.count(kept["b"]), abs=3)


@pytest.mark.parametrize("weight", [0, -1, float("nan"), float("inf"), "3", True])
def test_a_weight_must_be_a_positive_number(weight):
    with pytest.raises((TypeError, ValueError), match="weight"):
        Rule(weight=weight)


def test_a_score_may_be_a_path(tok):
    docs = [Document(words(20), metadata={"score": n % 7}) for n in range(7, 21)] + [Document("x")]
    rules = {"docs": Rule(score="metadata.score", whole_items=True)}
    kept = tok.truncate_object({"docs": docs}, 190, rules=rules)["docs"]
    assert [doc.metadata["score"] for doc in kept] == [5, 6, 5, 6]
    pairs = [(words(20), n) for n in range(9)]
    assert tok.truncate_object({"p": pairs}, 26, rules={"p": Rule(score="1")})["p"] == pairs[-1:]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([{"text": words(50)}] * 2, "in none of the items"),
        ([{"text": words(50), "score": "high"}] * 2, r"is a str in obj\['x'\]\[0\]"),
        (words(50), "is a text"),
    ],
)
def test_a_score_path_that_finds_no_numbers(tok, value, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tok.fit({"x": value}, 30, rules={"x": Rule(score="score")})


def test_a_callbacks_error_says_what_it_is_given(tok):
    obj = {"docs": [{"text": words(50), "score": 1}] * 3}
    with pytest.raises(TypeError) as caught:
        tok.fit(obj, 60, rules={"docs": Rule(score=lambda doc: doc["score"])})
    assert "a list of items" in caught.value.__notes__[0]
    with pytest.raises(KeyError) as caught:
        tok.fit(obj, 60, render="{docs}".format)
    assert "format_map" in caught.value.__notes__[0]


def test_a_tiny_share_for_code_is_no_more_work_than_a_large_one():
    files = {f"part{n}": texts.CODE[n * 9000 : n * 9000 + 9000] for n in range(7)}
    calls = []
    for budget in (42, 2000):
        tok, recorder = zoo.recorded()
        obj, rules = {"files": files, "q": words(100)}, {"files": Rule(format="code")}
        tok.fit(obj, 100 + 28 + budget, ["files"], rules=rules, render=str)
        calls.append(recorder.chars)
    assert calls[0] < calls[1]


def test_explain_names_keys_and_no_values(tok):
    obj = {"log": SAMPLES["log"], "h": CHAT, "docs": [PROSE] * 3, "q": "Why?", "a\x1b\nb": "secret"}
    rules = {"q": Rule(pinned=True), "h": Rule(max_tokens=40)}
    rows = [
        re.split(r"  +", row)
        for row in tok.fit(obj, 400, ["docs"], rules=rules).explain().split("\n")
    ]
    assert [[row[0], row[-1]] for row in rows[:-1]] == [
        ["Field", "What was done"],
        ["log", "condensed as log"],
        ["h", "kept the newest turns, 4 of 20 messages: its rule has max_tokens=40"],
        ["docs", "left out: it is number 1 in truncate_order"],
        ["q", "kept whole: it is pinned"],
        ["a\\x1b\\nb", "kept whole"],
    ]
    assert rows[1][1] == f"{tok.count(obj['log']):,}"
    assert rows[3][1:3] == [f"{3 * tok.count(PROSE):,}", "0"]


def test_explain_gives_what_the_template_shows_of_a_record(tok):
    docs = [{"text": words(50), "vector": [0.123] * 60} for _ in range(40)]
    fit = tok.fit({"docs": docs}, 500, render=lambda f: " ".join(d["text"] for d in f["docs"]))
    for explained in (pickle.loads(pickle.dumps(fit)).explain(), fit.explain()):
        before, after = explained.split("\n")[1].split()[1:3]
        assert before == f"{tok.count(' '.join(doc['text'] for doc in docs)):,}"
        assert 480 < int(after) <= 500


@pytest.mark.parametrize("budget", [2000, 4000, 8000])
def test_the_review_example(budget):
    example = runpy.run_path(str(ROOT / "examples" / "review_prompt.py"))
    try:
        fields = example["read_fields"]()
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("It needs a clone with its history.")
    fit = example["fitted"](fields, budget)
    assert 0.97 * budget < fit.tokens <= budget
    assert "9 failed, 190 passed" in fit.text
    assert [path for path in fields["files"] if path not in fit.value["diff"]] == []
    assert fields["record"]["title"] in fit.text
    assert fields["comments"][-1]["body"] in fit.text
    changed = [line for line in source_changes(fields["diff"]) if line[1:].strip()]
    lost_lines = [line for line in changed if line not in fit.text]
    assert budget < 4000 or all(re.search(r"import |^. +\w+,$", line) for line in lost_lines)
    lost = len(fields["comments"]) - len(fit.value["comments"])
    assert not lost or f"[… {lost} more]" in fit.text
