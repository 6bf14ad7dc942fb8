"""`fit` on what retrieval code holds: records, paths, typed values and messages."""

import copy
import dataclasses
import datetime
import decimal
import enum
import pathlib
import re
import subprocess
import sys
import types
import uuid
from typing import NamedTuple

import numpy as np
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document

from tokenbudget import BudgetError, Chunk, Rule

from .. import texts, zoo
from ..builders import ROOT, words

FERRY = "The ferry leaves at six. "


def count(text):
    return zoo.counter("cl100k_base")(text)


def ferry_docs(size=3, sentences=40):
    link = "https://example.com/handbook/ferries/timetable-{}"
    return [
        {"url": link.format(n), "text": FERRY * sentences, "metadata": {"page": {"number": n}}}
        for n in range(size)
    ]


def cite(fields):
    return "\n".join(
        f"[{d['url']} p{d['metadata']['page']['number']}] {d['text']}" for d in fields["docs"]
    )


def test_a_record_goes_or_its_text_is_cut_by_the_rule(tok):
    docs, rules = ferry_docs(), {"docs": Rule(boundary="sentence", marker=" [cut]")}
    for budget in range(0, 600, 3):
        kept = tok.fit({"docs": docs}, budget, rules=rules, render=cite).value["docs"]
        for doc, whole in zip(kept, docs, strict=False):
            assert doc | {"text": ""} == whole | {"text": ""}
            assert doc["text"] == whole["text"] or doc["text"].startswith("The")
            assert doc["text"] == whole["text"] or doc["text"].endswith(" [cut]")
    last = tok.fit({"docs": docs}, 330, rules=rules, render=cite).value["docs"][1]
    assert last["text"].endswith("six. [cut]")


@dataclasses.dataclass(frozen=True, slots=True)
class Question:
    system: str
    docs: list
    question: str
    today: datetime.date


class Hit(pydantic.BaseModel, extra="allow"):
    text: str = pydantic.Field(min_length=500)
    score: float


class Pair(NamedTuple):
    text: str
    rank: int


class Colour(str, enum.Enum):
    RED = "a long name for the colour red"


def test_a_path_shrinks_documents_together_and_then_the_list_loses_items(tok):
    docs = [Document(FERRY * (20 + n), metadata={"source": f"s3://a/{n}"}) for n in range(10)]
    obj = Question("Be brief.", docs, "When?", datetime.date(2025, 3, 1))

    def fit(budget):
        return tok.fit(
            obj,
            budget,
            ["docs.*.page_content", "docs"],
            rules={"docs.*.page_content": Rule(min_tokens=60), "question": Rule(pinned=True)},
            render=lambda q: [
                {"role": "system", "content": f"{q.system} {q.today}"},
                *({"role": "user", "content": doc.page_content} for doc in q.docs),
                {"role": "user", "content": q.question},
            ],
        )

    for budget, size in [(1000, 10), (700, 10), (400, 5), (100, 1)]:
        result = fit(budget)
        assert type(result.value) is Question
        assert result.text is None
        assert budget - 2 <= result.tokens == tok.count_messages(result.messages) <= budget
        sizes = [count(doc.page_content.removesuffix("…")) for doc in result.value.docs]
        assert len(sizes) == size
        assert 60 <= min(sizes) >= max(sizes) - 2
        assert [doc.metadata for doc in result.value.docs] == [d.metadata for d in docs[:size]]


@pytest.mark.parametrize("render", [None, repr])
def test_types_are_kept(tok, render):
    plain = [datetime.date(2025, 3, 1), uuid.UUID(int=7), decimal.Decimal("1.50"), Colour.RED]
    plain += [pathlib.PurePosixPath("/a b/c"), np.float32(0.5), np.int64(3)]
    assert tok.fit({"v": plain}, 999).tokens >= sum(count(str(value)) for value in plain)
    long = FERRY * 40
    for record in (Hit(text=long, score=1, more=plain), Pair(long, 1), Chunk(long, 0, 9, 9)):
        for obj in ({"a": [record]}, {"a": record}, {"a": {"b": record}}):
            kept = tok.truncate_object(obj, 150, render=render)["a"]
            kept = kept[0] if isinstance(kept, list) else kept["b"] if type(kept) is dict else kept
            assert type(kept) is type(record)
            assert kept.text.endswith("…")
            assert record.text == long
            assert getattr(kept, "more", plain) == plain
    assert type(tok.truncate_object(types.MappingProxyType({"a": long}), 9)) is dict
    assert tok.truncate_object(Pair(long, 1), 7) == Pair(FERRY.strip(), 1)


def test_with_render_any_value_passes(tok):
    odd = {"a": b"x", "b": float("nan"), "c": [{"set": {1}, "pairs": {(1, 2): 3}, "t": FERRY * 9}]}
    assert tok.fit(odd, 30, render=lambda f: "".join(d["t"] for d in f["c"])).tokens == 30


def test_room_that_records_cannot_use_goes_to_the_log(tok):
    rows = [{f"column_{n}": 1_000_000 + n for n in range(60)}] * 9
    assert tok.fit({"rows": rows, "log": words(5000)}, 400, ["log", "rows"]).tokens == 400
    for size in (4, 200):
        lists = {n: [words(1100)] * 2 for n in range(size)}
        rules = dict.fromkeys(lists, Rule(whole_items=True))
        for order in (None, ["log"]):
            assert tok.fit(lists | {"log": words(5000)}, 1000, order, rules=rules).tokens == 1000


@pytest.mark.parametrize("sentences", [10, 40])
def test_members_that_no_path_names_weigh_nothing(tok, sentences):
    docs = [doc | {"embedding": [0.123456] * 384} for doc in ferry_docs(10, sentences)]
    rules = {"docs": Rule(max_tokens=1000)}
    fit = tok.fit({"docs": docs}, 4000, ["docs.*.text"], rules=rules, render=cite)
    assert [doc["embedding"] for doc in fit.value["docs"]] == [doc["embedding"] for doc in docs]
    assert min(980, 60 * sentences) <= sum(count(doc["text"]) for doc in fit.value["docs"]) <= 1000


def test_a_template_that_says_more_of_an_empty_list(tok):
    def render(fields):
        return " ".join(fields["docs"]) or "No documents were found. " * 20

    docs = ["One two.", "Three four.", words(99)]
    fit = tok.fit({"docs": docs}, 10, rules={"docs": Rule(whole_items=True)}, render=render)
    assert fit.value["docs"] == docs[:2]


def test_a_floor_counts_no_marks(tok):
    rules = {"a": Rule(min_tokens=4, marker=" [truncated]")}
    obj = {"a": words(50), "b": words(50)}
    assert tok.truncate_object(obj, 4, ["a"], rules=rules) == {"a": words(4), "b": ""}
    assert tok.truncate_object(obj, 30, ["a"], rules=rules)["a"] == words(4) + " [truncated]"


def test_skip_oversized(tok):
    docs = [words(5), words(99), words(5, "two"), words(99), words(5, "six")]
    kept = tok.truncate_object({"docs": docs}, 12, rules={"docs": Rule(skip_oversized=True)})
    assert kept["docs"] == [docs[0], docs[2]]


def test_which_rule_applies(tok):
    obj = {"a": [{"t": words(9), "u.v": words(9)} for _ in range(3)], "*": {"7": words(9)}}
    rules = {
        "a.-1.t": Rule(max_tokens=2),
        "**.t": Rule(max_tokens=9),
        "a.*.t": Rule(max_tokens=4),
        ("a", 0, "u.v"): Rule(max_tokens=3),
        "*.7": Rule(max_tokens=5),
        "a.*.absent": Rule(max_tokens=0),
    }
    value = tok.truncate_object(obj, 999, rules=rules)
    assert [count(item["t"]) for item in value["a"]] == [4, 4, 2]
    assert [count(item["u.v"]) for item in value["a"]] == [3, 9, 9]
    assert count(value["*"]["7"]) == 5
    for bad in ({"rules": {"b.t": Rule()}}, {"truncate_order": ["b.*"]}):
        with pytest.raises(ValueError, match=r"'b\."):
            tok.fit(obj, 9, **bad)
    with pytest.raises(TypeError, match=r"rules\['a'\] must be a Rule"):
        tok.fit(obj, 9, rules={"a": 3})


def test_pins_inside_a_list(tok):
    docs = [{"title": words(9), "text": words(50)} for _ in range(3)]
    kept = tok.truncate_object({"d": docs}, 40, rules={"d.*.title": Rule(pinned=True)})["d"]
    assert kept[0]["title"] == words(9)
    assert kept[0]["text"].endswith("…")
    assert tok.truncate_object({"d": docs}, 67, rules={"d.2": Rule(pinned=True)})["d"] == docs[2:]


def test_an_identifier_is_cut_only_to_avoid_an_error(tok):
    doc = ferry_docs()[0]

    def fit(budget):
        return tok.truncate_object(
            {"d": doc}, budget, render=lambda f: f["d"]["url"] + f["d"]["text"]
        )["d"]

    least = count(doc["url"] + "…")
    assert all(fit(budget)["url"] == doc["url"] for budget in range(least, 60))
    assert fit(least - 4)["metadata"] == doc["metadata"]
    with pytest.raises(BudgetError):
        tok.fit({"d": doc}, 2, render=lambda f: f"The page is number {f['d']['metadata']['page']}")


@pytest.mark.parametrize("render", [None, lambda fields: str(len(fields["x"]))])
@pytest.mark.parametrize("pair", [lambda x: {"a": x, "b": x}, lambda x: [x, x]])
def test_a_value_that_doubles_at_every_level(tok, pair, render):
    x = FERRY
    for _ in range(40):
        x = pair(x)
    assert count(tok.truncate_json(x, 100)) <= 100
    assert tok.fit({"x": x}, 100, render=render).tokens <= 100
    assert tok.fit({"x": [Pair(x, 1)]}, 100, render=render).tokens <= 100


def test_the_cost_of_nesting_does_not_multiply():
    tok, recorder = zoo.recorded()
    x = {"text": FERRY * 9}
    for _ in range(400):
        x = {"inner": x, "text": FERRY * 9}
    assert tok.fit({"x": x}, 4000, render=str).tokens > 3900
    assert recorder.chars < 50_000_000


@dataclasses.dataclass
class Section:
    text: str
    parent: object = None
    children: list = dataclasses.field(default_factory=list)


def test_a_link_to_a_parent_that_is_never_shown(tok):
    root = Section(FERRY)
    root.children = [Section(FERRY * 20, root) for _ in range(50)]
    for obj, shown in [({"x": root}, lambda x: x.children), ({"x": root.children[:]}, list)]:
        fit = tok.fit(obj, 200, render=lambda f, s=shown: "".join(c.text for c in s(f["x"])))
        assert fit.tokens >= 198
        assert shown(fit.value["x"])[0].text == FERRY * 20
        assert all(child.parent is root for child in shown(fit.value["x"]))


def test_a_cycle_is_named(tok):
    doc = {"text": FERRY}
    doc["children"] = [doc]
    with pytest.raises(ValueError, match=r"obj\['docs'\]\[0\]\['children'\]\[0\] contains itself"):
        tok.fit({"docs": [doc]}, 99, render=repr)


def test_cost_follows_the_budget_with_many_records():
    costs = []
    for size in (2000, 100_000):
        tok, recorder = zoo.recorded()
        rules = {"docs.*.text": Rule(min_tokens=60)}
        tok.fit({"docs": ferry_docs(size)}, 1000, ["docs.*.text"], rules=rules, render=cite)
        costs.append(recorder.chars)
    assert costs[1] == pytest.approx(costs[0], rel=0.001)  # The mark's number has one more digit.


def test_the_typed_example_passes_strict_mypy(tmp_path):
    example = ROOT / "examples" / "typed_prompt.py"
    for command in (["-m", "mypy", "--strict", "--cache-dir", tmp_path], []):
        done = subprocess.run([sys.executable, *command, example], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


prose = st.builds(
    lambda at, n: "A " + texts.PROSE[at : at + n], st.integers(0, 9999), st.integers(1, 900)
)
links = st.integers(0, 10**9).map("https://example.com/documents/{}".format)
scalars = st.none() | st.integers(0, 999) | st.dates() | links
metadata = st.dictionaries(st.sampled_from("xyz"), scalars | prose | st.lists(scalars, max_size=3))
nested = st.fixed_dictionaries({"url": links, "text": prose, "meta": metadata})
docs = nested | st.builds(Pair, prose, st.integers(0, 9))
some_rules = st.builds(
    Rule,
    keep=st.sampled_from(["head", "tail", "both"]),
    marker=st.sampled_from(["", " [cut]"]),
    boundary=st.sampled_from(["token", "sentence"]),
    min_tokens=st.sampled_from([0, 0, 12]),
    max_tokens=st.sampled_from([None, None, 150]),
    whole_items=st.booleans(),
    skip_oversized=st.booleans(),
)
PATHS = ["docs", "docs.*.text", "docs.*", "best", "best.text", "**.x", "more.*.text", "more"]


def is_shaped_like(part, whole, *, identifiers):
    if type(part) is not type(whole):
        return False
    if isinstance(whole, str):
        if identifiers and whole.startswith("https:"):
            return part == whole
        if "[…" in part:  # It was condensed.
            return all(piece.strip() in whole for piece in re.split(r"\[…[^]]*\]", part))
        head, _, tail = part.replace(" [cut]", "…").partition("…")
        return part == whole or (whole.startswith(head) and whole.endswith(tail))
    if isinstance(whole, dict):
        pairs = zip(part.values(), whole.values(), strict=False)
        return list(part) == list(whole) and all(
            is_shaped_like(*pair, identifiers=identifiers) for pair in pairs
        )
    if isinstance(whole, Pair):
        return part.rank == whole.rank and is_shaped_like(part.text, whole.text, identifiers=False)
    if isinstance(whole, list):
        # It may lose items. Those that stay are its own, in their order.
        rest = iter(whole)
        return all(
            any(is_shaped_like(item, other, identifiers=identifiers) for other in rest)
            for item in part
        )
    return part == whole


@given(
    obj=st.fixed_dictionaries(
        {"docs": st.lists(docs, max_size=8), "best": nested, "more": st.lists(docs, max_size=3)}
    ),
    rules=st.dictionaries(st.sampled_from(PATHS), some_rules, max_size=3),
    order=st.none() | st.lists(st.sampled_from(PATHS), max_size=3, unique=True),
    budget=st.integers(0, 1500),
    log_goes_first=st.booleans(),
)
def test_random_records_keep_their_shape_and_fill_the_budget(
    obj, rules, order, budget, log_goes_first
):
    def line(doc):
        return doc.text if isinstance(doc, Pair) else f"{doc['url']} {doc['meta']} {doc['text']}"

    def render(fields):
        return "\n".join(
            [*map(line, [*fields["docs"], fields["best"], *fields["more"]]), fields["log"]]
        )

    obj = obj | {"log": words(2000)}
    before, order = copy.deepcopy(obj), ["log", *order] if order and log_goes_first else order
    has_floors = any(rule.min_tokens for rule in rules.values())
    try:
        fit = zoo.subject("cl100k_base").fit(obj, budget, order, rules=rules, render=render)
    except BudgetError:
        # A path that selects one text of a record leaves its others whole.
        best = obj["best"] | ({} if "**.x" in [*rules, *(order or ())] else {"text": "…"})
        assert (
            has_floors or count(render({"docs": [], "more": [], "best": best, "log": ""})) > budget
        )
        return
    assert obj == before
    assert fit.tokens == count(fit.text) <= budget
    assert re.sub(r"\[… \d+ more\]", "", fit.text).split() == render(fit.value).split()
    assert budget - fit.tokens < max(8, budget * 0.02)
    for key in ("docs", "more"):
        for doc in fit.value[key]:
            assert any(
                is_shaped_like(doc, whole, identifiers=not has_floors) for whole in obj[key]
            ), doc
            assert line(doc).removesuffix("…").removesuffix(" [cut]").strip()
    if budget > 400 and not has_floors:
        assert is_shaped_like(fit.value["best"], obj["best"], identifiers=True)


@pytest.mark.parametrize("rule", [Rule(boundary="word"), Rule(marker=" [cut]"), Rule(keep="tail")])
@pytest.mark.parametrize("render", [None, str])
def test_no_value_in_a_record_is_blanked(tok, rule, render):
    obj = {"x": {"status": "failed", "code": "E42", "why": FERRY * 3, "n": 3}}
    for budget in range(6, 45):
        assert "" not in tok.fit(obj, budget, rules={"x": rule}, render=render).value["x"].values()


def test_a_record_that_is_too_large_loses_keys_and_says_so(tok):
    obj = {"x": {"status": "failed", "code": "E42", "n": 3}}
    kept = tok.truncate_object(obj, 10, rules={"x": Rule(boundary="word")})
    assert kept == {"x": {"status": "failed", "…": "2 more"}}


@pytest.mark.parametrize("error", [RuntimeError("the database is down"), BudgetError(9, 1)])
def test_an_error_in_render_reaches_the_caller(tok, error):
    def render(fields):
        raise error

    with pytest.raises(type(error)) as caught:
        tok.fit({"d": ferry_docs()[0]}, 20, render=render)
    assert caught.value is error


def test_a_key_that_render_misses_is_the_cause_of_the_refusal(tok):
    with pytest.raises(BudgetError) as caught:
        tok.fit({"d": ferry_docs()[0]}, 20, render=lambda f: f["d"]["url"] + words(99))
    assert isinstance(caught.value.__cause__, KeyError)


def test_a_lists_floor_outranks_the_tier_of_its_texts(tok):
    obj = {"docs": [{"text": words(100)} for _ in range(2)], "log": words(500)}
    rules = {"docs": Rule(min_tokens=80, whole_items=True), "docs.*.text": Rule(min_tokens=40)}
    kept = tok.truncate_object(obj, 200, ["docs.*.text", "log"], rules=rules)
    assert sum(count(doc["text"]) for doc in kept["docs"]) >= 70
    obj["docs"] = {"text": words(100)}
    kept = tok.truncate_object(obj, 200, ["docs.text", "log"], rules={"docs": Rule(min_tokens=80)})
    assert 75 <= count(kept["docs"]["text"]) <= 80
    assert count(kept["log"]) > 110


def test_an_item_that_holds_a_pin_grows_before_the_others(tok):
    docs = [{"id": n, "text": words(100)} for n in range(5)]
    kept = tok.truncate_object({"d": docs}, 150, rules={"d.4.id": Rule(pinned=True)})["d"]
    assert [doc["id"] for doc in kept] == [0, 4]
    assert kept[1] == docs[4]


def test_an_item_that_lost_all_its_own_items_goes(tok):
    obj = {"pages": [[words(9)], [words(50)]]}
    for budget in range(11, 50):
        fit = tok.fit(obj, budget, rules={"pages.*": Rule(whole_items=True)})
        assert fit.value == {"pages": [[words(9)]]}
        assert [] not in tok.truncate_object(obj, budget)["pages"]


def test_a_list_that_is_cut_before_its_texts_loses_whole_items(tok):
    obj = {"docs": [words(30) for _ in range(4)]}
    assert tok.truncate_object(obj, 60, ["docs", "docs.*"])["docs"] == obj["docs"][:2]
    assert tok.truncate_object(obj, 75, ["docs", "docs.*"])["docs"] == [*obj["docs"][:2], words(15)]
    kept = tok.truncate_object(obj | {"log": words(99)}, 60, ["docs", "log", "docs.*"])
    assert kept == {"docs": [], "log": words(60)}
    assert tok.truncate_object(obj, 60, ["docs.*", "docs"])["docs"] == [words(15)] * 4


def test_of_overlapping_paths_the_most_exact_applies(tok):
    obj = {"d": {"a": words(50), "b": words(50)}}
    rules = {"d.a": Rule(max_tokens=5), "d.*": Rule(max_tokens=20), "*.*": Rule(max_tokens=9)}
    assert [*map(count, tok.truncate_object(obj, 99, rules=rules)["d"].values())] == [5, 20]
    kept = tok.truncate_object(obj, 70, ["d.b", "d.*"])["d"]
    assert kept["a"] == words(50) != kept["b"]


def test_only_a_record_keeps_an_identifier_whole(tok):
    digest = "9f86d081884c7d659a2feaa0c55ad015"
    kept = tok.truncate_object({"id": digest, "q": "a b c"}, tok.count(digest), ["id"])
    assert kept["q"] == "a b c"
    assert digest.startswith(kept["id"])


def test_a_short_list_inside_an_item_keeps_its_length(tok):
    items = [{"notes": ["It calls at Mull. " * 20] * 3}] * 2
    for budget in range(20, 200, 9):
        kept = tok.truncate_object({"items": items}, budget)["items"]
        assert [len(item["notes"]) for item in kept] == [3] * len(kept)


def test_a_large_mapping_loses_members_even_under_a_template(tok):
    pages = {f"page {n}": "It calls at Mull. " * 20 for n in range(65)}
    kept = tok.truncate_object({"pages": pages}, 600, render=str)["pages"]
    assert 3 < len(kept) < 65
    assert all(tok.count(text) >= 5 for text in kept.values())
