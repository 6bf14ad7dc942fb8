import copy
import json
import random
import statistics

import jinja2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenbudget import BudgetError, FieldFit, Rule

from .. import texts, zoo
from ..builders import assert_faithful, words


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def parts_of(value):
    items = value if isinstance(value, list) else [value]
    return [item if isinstance(item, str) else compact(item) for item in items if item is not None]


plain = texts.anything.filter(lambda text: not any("\ud800" <= char <= "\udfff" for char in text))
records = st.dictionaries(st.sampled_from("abc"), plain | st.integers(0, 99))
field_values = (
    plain
    | st.none()
    | st.integers(0, 9)
    | records
    | st.lists(plain | records | st.none(), max_size=6)
)
rules = st.builds(
    Rule,
    keep=st.sampled_from(["head", "tail", "both"]),
    marker=st.sampled_from(["", "…"]),
    boundary=st.sampled_from(["token", "word", "line"]),
    min_tokens=st.sampled_from([0, 0, 3, 9]),
    max_tokens=st.sampled_from([None, None, 25]),
    whole_items=st.booleans(),
) | st.just(Rule(pinned=True))


@pytest.mark.parametrize("name", ["cl100k_base", zoo.BERT, "llama2"])
@given(
    fields=st.dictionaries(
        st.sampled_from([0, "", "a", (1, 2), None]), st.tuples(field_values, rules)
    ),
    budget=st.integers(0, 200),
    render=st.sampled_from([None, repr, lambda value: json.dumps([*value.values()] * 2)]),
    data=st.data(),
)
def test_any_fields_fit_and_obey_their_rules(name, engine, fields, budget, render, data):
    obj, given_rules = ({key: pair[side] for key, pair in fields.items()} for side in (0, 1))
    before, order = copy.deepcopy(obj), data.draw(st.none() | st.permutations(list(obj)))
    tok, bare = zoo.subject(name, engine, add_special_tokens=True), zoo.counter(name)
    overhead = tok.count("")

    def size(value):
        parts = [part for field in value.values() for part in parts_of(field)]
        return overhead + (
            bare(render(value)) if render else max(sum(map(bare, parts)), bare("".join(parts)))
        )

    try:
        fit = tok.fit(obj, budget, order, rules=given_rules, render=render)
    except BudgetError as error:
        assert error.needed > error.available
        assert error.available == 25 or size(obj) > budget
        return
    assert obj == before
    assert list(fit.value) == list(obj)
    assert fit.tokens == size(fit.value) <= budget
    assert fit.text == (render and render(fit.value))
    if size(obj) <= budget and not any(rule.max_tokens for rule in given_rules.values()):
        assert fit.value == obj
    for key, rule in given_rules.items():
        kept, whole = (sum(map(bare, parts_of(value[key]))) for value in (fit.value, obj))
        dropped = len(obj[key]) - len(fit.value[key]) if isinstance(obj[key], list) else 0
        assert fit.fields[key] == FieldFit(kept, fit.value[key] != obj[key], dropped)
        assert min(rule.min_tokens, whole) <= kept <= (rule.max_tokens or kept)
        assert fit.value[key] == obj[key] or not rule.pinned
        if isinstance(obj[key], list) and rule.whole_items:
            assert all(item in obj[key] for item in fit.value[key])
        is_plain = (rule.keep, rule.marker, rule.boundary) == ("head", "", "token")
        if isinstance(obj[key], dict) and fit.value[key] and is_plain and not render:
            assert_faithful(fit.value[key], obj[key])


@pytest.mark.parametrize(
    ("order", "budget", "expected"),
    [
        (["a"], 50, [0, 20, 30]),
        (["b", "b"], 45, [10, 5, 30]),
        (["c"], 25, [5, 20, 0]),
        ([], 45, [0, 15, 30]),
        (None, 40, [10, 15, 15]),
        (None, 13, [5, 4, 4]),
        (["a", ["b", "c"]], 44, [0, 20, 24]),
        ([["a", "c"]], 36, [8, 20, 8]),
        (None, 0, [0, 0, 0]),
        (None, 60, [10, 20, 30]),
    ],
)
def test_order_and_tiers(tok, order, budget, expected):
    result = tok.truncate_object({"a": words(10), "b": words(20), "c": words(30)}, budget, order)
    assert list(result.values()) == [*map(words, expected)]


def test_lists_lose_the_items_that_keep_does_not_keep(tok):
    items = [words(4, word) for word in ("one", "two", "three", "four")]

    def cut(**rule):
        return tok.truncate_object({"k": items}, 10, rules={"k": Rule(**rule)})["k"]

    assert cut() == [*items[:2], words(2, "three")]
    assert cut(keep="tail", marker="…") == ["… two", *items[2:]]
    assert cut(keep="tail", whole_items=True) == items[2:]
    assert cut(keep="both", whole_items=True) == [items[0], items[3]]


def test_a_shortened_record_keeps_its_keys(tok):
    turns = [{"role": "user", "content": words(40)}] * 3
    for budget in range(120):
        assert all(
            list(turn) == ["role", "content"] for turn in tok.truncate_object({0: turns}, budget)[0]
        )


def test_room_that_whole_items_cannot_use_goes_back(tok):
    obj = {"notes": words(50), "docs": [words(30)] * 3}
    result = tok.truncate_object(obj, 80, ["notes", "docs"], rules={"docs": Rule(whole_items=True)})
    assert result == {"notes": words(20), "docs": [words(30)] * 2}


def test_pins_floors_and_caps(tok):
    obj = {"a": words(10), "b": "🦩" * 10}
    assert tok.truncate_object(obj, 99, rules={"a": Rule(max_tokens=3)}) == obj | {"a": words(3)}
    assert tok.truncate_object(obj, 6, ["b"], rules={"b": Rule(min_tokens=4)}) == {
        "a": "",
        "b": "🦩🦩",
    }
    with pytest.raises(BudgetError) as caught:
        tok.fit(obj, 15, rules={"a": Rule(pinned=True), "b": Rule(min_tokens=4)})
    assert (caught.value.needed, caught.value.available) == (16, 15)
    for contradiction in ({"min_tokens": 5, "max_tokens": 4}, {"pinned": True, "max_tokens": 4}):
        with pytest.raises(ValueError, match="max_tokens"):
            Rule(**contradiction)


def test_escaping_is_paid_for(tok):
    fit = tok.fit({"note": '"é\n' * 100}, 210, render=json.dumps)
    assert 205 <= zoo.counter("cl100k_base")(fit.text) <= 210


def test_what_the_template_does_not_show_is_free(tok):
    docs = [{"title": f"Title {n}", "embedding": [0.123456] * 200} for n in range(20)]
    fit = tok.fit(
        {"docs": docs}, 200, render=lambda v: "\n".join(doc["title"] for doc in v["docs"])
    )
    assert fit.value == {"docs": docs}


def test_empty_items_are_free(tok):
    assert tok.truncate_object({"a": ["", None] * 20}, 0) == {"a": ["", None] * 20}


def test_a_value_with_no_json_is_located(tok):
    with pytest.raises(TypeError, match=r"obj\['docs'\]\[1\] is of type bytes"):
        tok.fit({"docs": ["a", b"b"]}, 10)
    with pytest.raises(ValueError, match=r"obj\['n'\]\['m'\] is NaN"):
        tok.fit({"n": {"m": float("nan")}}, 10)


JINJA = jinja2.Template(
    "{{ system }}{% for d in docs %}\n<doc n={{ loop.index }}>{{ d | e }}</doc>{% endfor %}"
    "{% for t in history %}\n{{ t.role }}: {{ t.content }}{% endfor %}\nQ: {{ question }}"
)


def by_f_string(v):
    docs = "".join(f"[{n}] {doc}\n\n" for n, doc in enumerate(v["docs"]))
    turns = "".join(f"{turn['role']}: {turn['content']}\n" for turn in v["history"])
    return f"{v['system']}\n\n{docs}{turns}\n{v['question']}"


@pytest.mark.parametrize("name", ["cl100k_base", zoo.SMOL])
@pytest.mark.parametrize("render", [by_f_string, JINJA.render, json.dumps])
def test_a_rag_prompt_fills_its_budget_in_a_few_renders(name, render):
    rng, unused, renders = random.Random(0), [], []

    def prose(chars):
        return texts.PROSE[(at := rng.randrange(300_000)) : at + rng.randint(chars // 3, chars)]

    pinned = Rule(pinned=True)
    history = Rule(keep="tail", min_tokens=500, whole_items=True)
    for _ in range(15):
        turns = [{"role": ("user", "assistant")[n % 2], "content": prose(500)} for n in range(30)]
        obj = {
            "system": prose(600),
            "history": turns,
            "docs": [prose(2500) for _ in range(20)],
            "question": prose(200),
        }
        renders.append(0)

        def counted(value):
            renders[-1] += 1
            return render(value)

        given_rules = {"system": pinned, "question": pinned, "history": history}
        fit = zoo.subject(name).fit(
            obj, 4000, ["history", "docs"], rules=given_rules, render=counted
        )
        unused.append(4000 - zoo.counter(name)(fit.text))
        assert fit.value["history"] == turns[fit.fields["history"].dropped_items :]
    assert min(unused) >= 0
    assert statistics.median(unused) < 40
    assert statistics.median(renders) <= 8
    assert max(renders) <= 14
