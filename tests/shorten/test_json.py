import copy
import dataclasses
import datetime
import json
import random
import re
import statistics

import pydantic
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tokenbudget import BudgetError

from .. import texts, zoo
from ..builders import assert_faithful
from ..payloads import issue, pod

strings = texts.anything.map(lambda text: json.loads(json.dumps(text)))
scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | strings
)
keys = st.sampled_from(["a", "b", "id", "", "é\n", "status"])
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=8) | st.dictionaries(keys, inner)
)


def count(text):
    return zoo.counter("cl100k_base")(text)


# The odd record stays, so the array has a gap in its middle.
JOBS = [{"id": n, "status": "failed" if n == 30 else "done"} for n in range(40)]


@pytest.mark.parametrize("name", ["cl100k_base", zoo.BERT, "llama2"])
@given(
    value=st.lists(values, max_size=4),
    budget=st.integers(0, 150),
    marks=st.booleans(),
    as_text=st.booleans(),
)
@example(value=JOBS, budget=90, marks=True, as_text=False)
@example(value=JOBS, budget=90, marks=False, as_text=True)
def test_always_parses_fits_and_is_faithful(name, engine, value, budget, marks, as_text):
    tok, size = (
        zoo.subject(name, engine, add_special_tokens=True),
        zoo.counter(name, add_special_tokens=True),
    )
    before, data = copy.deepcopy(value), json.dumps(value, indent=1) if as_text else value
    if size("[]") > budget:
        with pytest.raises(BudgetError):
            tok.truncate_json(data, budget, marks=marks)
        return
    result = tok.truncate_json(data, budget, marks=marks)
    assert size(result) <= budget
    assert value == before
    assert result.encode()
    assert_faithful(json.loads(result), value, marks and result != "[]")
    if as_text and size(data) <= budget:
        assert result == data
    if size(json.dumps(value, ensure_ascii=False, separators=(",", ":"))) <= budget - 30:
        assert json.loads(result) == value


def payloads(seed):
    rng = random.Random(seed)

    def prose(chars):
        return texts.PROSE[(at := rng.randrange(200_000)) : at + chars]

    def issue(n):
        user = {"login": f"user{n}", "id": rng.getrandbits(24), "admin": False}
        labels = [{"name": prose(8)} for _ in range(rng.randrange(4))]
        return {
            "id": n,
            "title": prose(50),
            "body": prose(rng.randrange(3000)),
            "user": user,
            "labels": labels,
        }

    bulk = [
        [issue(n) for n in range(200)],
        [rng.random() for _ in range(20_000)],
        prose(150_000),
        {f"key{n}": prose(30) for n in range(5000)},
        {"rows": {"cells": [[rng.randrange(999) for _ in range(40)] for _ in range(500)]}},
    ]
    small = {
        "meta": {"page": {"number": 3}, "tags": ["a", "b"]},
        "next_cursor": "c" * 70,
        "status": "ok",
    }
    return [({"data": data} | small, small) for data in bulk]


def test_small_siblings_survive_and_the_budget_is_filled(tok):
    fills = []
    for seed, budget in enumerate([120, 300, 1000, 4000]):
        for payload, small in payloads(seed):
            result = tok.truncate_json(json.dumps(payload), budget)
            assert_faithful(parsed := json.loads(result), payload)
            assert {key: parsed[key] for key in small} == small
            fills.append(count(result) / budget)
    assert statistics.median(fills) >= 0.99
    assert 0.85 <= min(fills) <= max(fills) <= 1


def test_records_keep_their_small_fields(tok):
    records = json.loads(tok.truncate_json(payloads(0)[0][0], 1000))["data"][:-2]
    assert len(records) >= 3
    assert all(record["user"]["admin"] is False for record in records)


def test_every_key_shows_before_any_large_value_grows(tok):
    data = {f"part{n}": {f"key{k}": "some text" for k in range(200)} for n in range(10)}
    assert list(json.loads(tok.truncate_json(data, 130))) == list(data)


def test_small_members_of_a_wide_object_survive(tok):
    wide = {f"key{n}": texts.SAMPLE[:200] for n in range(10_000)} | {"status": "ok"}
    result = json.loads(tok.truncate_json(wide | {"key5000": 7}, 300))
    assert (result["status"], result["key5000"]) == ("ok", 7)


def test_what_cannot_be_cut_does_not_block_the_rest(tok):
    text = f'{{"{"k " * 2000}":1,"n":{"7" * 6000},"text":"{"word " * 999}"}}'
    result = tok.truncate_json(text, 100)
    assert list(json.loads(result)) == ["text", "…"]
    assert count(result) >= 95


def test_numbers_keep_their_digits(tok):
    numbers = "1.10,-0,1E+400,12345678901234567890.000000001"
    assert tok.truncate_json(f'[{numbers}, "{"x " * 999}"]', 60).startswith(f'[{numbers},"x x')


def test_a_mark_never_takes_an_existing_key(tok):
    result = tok.truncate_json({"…": 1} | {f"k{n}": n for n in range(99)}, 20)
    assert re.fullmatch(r'\{"…":1,.*"……":"\d+ more"\}', result)


def test_pins(tok):
    long = texts.SAMPLE[:400]
    data = {"rows": [long] * 50, "errors": [long], "page": {"junk": long, "next": long}}
    pins = ["errors", ("page", "next"), ("rows", 1), "absent", ("rows", 99), ("page", "next", "x")]
    result = json.loads(tok.truncate_json(data, 330, pin=pins))
    assert_faithful(result, data)
    assert result["errors"] == [result["page"]["next"]] == [result["rows"][1]] == [long]
    with pytest.raises(BudgetError) as caught:
        tok.truncate_json(data, 50, pin=["errors"])
    assert (
        count(tok.truncate_json(data, caught.value.needed, pin=["errors"])) == caught.value.needed
    )


def nested(depth):
    value = "end " * 50
    for level in range(depth):
        value = [value] if level % 2 else {"k": value}
    return value


@pytest.mark.parametrize("budget", [30, 700, 5000])
def test_nesting_up_to_the_limit(tok, budget):
    for data in (nested(512), json.dumps(nested(512), indent=1)):
        assert count(result := tok.truncate_json(data, budget)) <= budget
        assert json.loads(result)
    assert tok.fit({"a": {"b": nested(511)}}, budget).tokens <= budget


def cycle():
    value = {"items": [1]}
    value["items"] += [value, value]
    return value


@pytest.mark.parametrize(
    ("data", "kind", "message"),
    [
        ('{"a": 1,\n "b": }', ValueError, "line 2, column 7"),
        ("", ValueError, "line 1, column 1"),
        ('{"a": [1, "NaN", NaN]}', ValueError, "data['a'][2] is NaN"),
        ("[" * 513 + "]" * 513, ValueError, "limit of 512"),
        ("[" * 200_000, ValueError, "deeper than the limit"),
        ({"a": [0] * 9999 + [float("inf")]}, ValueError, "data['a'][9999] is Infinity"),
        ({"a": {"b": {1}}}, TypeError, "data['a']['b'] is of type set"),
        ({"a": {(1, 2): 0}}, TypeError, "has a key that is of type tuple"),
        ([b"x"], TypeError, "data[0] is of type bytes"),
        (cycle(), ValueError, "data['items'][1] contains itself"),
        (nested(513), ValueError, "limit of 512"),
    ],
    ids=range(11),
)
def test_bad_input_is_located(tok, data, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        tok.truncate_json(data, 20)


def test_a_very_deep_value_is_no_recursion_error(tok):
    with pytest.raises(ValueError, match="limit of 512"):
        tok.truncate_json(nested(20_000), 20)
    for value in (cycle(), {"a": nested(20_000)}):
        with pytest.raises(ValueError, match=r"obj\['field'\]\["):
            tok.truncate_object({"field": value}, 5000)


def shrunk(tok, data, budget, **options):
    text = tok.truncate_json(data, budget, **options)
    assert count(text) <= budget
    return json.loads(text)


def records_in(array):
    return [item for item in array if isinstance(item, dict)]


@pytest.mark.parametrize("disguised", [False, True])
def test_wide_records_show_their_headlines_first(tok, disguised):
    name = (lambda key: f"f{key[::-1]}") if disguised else str
    issues = [{name(key): value for key, value in issue(n).items()} for n in range(13)]
    for budget, least in [(300, 2), (1500, 13), (4000, 13)]:
        assert_faithful(result := shrunk(tok, issues, budget), issues)
        assert len(records_in(result)) >= least
        assert "avatar" not in str(result)
        for kept, whole in zip(records_in(result), issues, strict=False):
            assert all(kept[name(k)] == whole[name(k)] for k in ("title", "number", "state"))


@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_deep_document_shows_what_it_is_about(tok, sort_keys):
    result = shrunk(tok, json.dumps(pod(), sort_keys=sort_keys), 300)
    container, whole = result["spec"]["containers"][0], pod()["spec"]["containers"][0]
    assert (container["name"], container["image"]) == (whole["name"], whole["image"])
    assert result["status"]["phase"] == "Running"


def test_own_scalars_come_first(tok):
    scalars = {"page": 1, "total": 50, "has_more": True, "status": "ok", "error": None}
    for budget in range(35, 110):
        assert shrunk(tok, {"ids": [*range(50)]} | scalars, budget).items() >= scalars.items()
    for budget in range(20, 60):
        result = shrunk(tok, {"title": "鬱齉龘靐" * 5, "id": 7, "ok": True}, budget)
        assert (result["id"], result["ok"]) == (7, True)


def test_rows_stay_whole_and_identifiers_are_whole_or_absent(tok):
    rows = [
        {"n": n, "link": f"https://example.com/a/long/way/{n}", "note": None} for n in range(99)
    ]
    for budget in range(40, 200, 7):
        result = shrunk(tok, rows, budget)
        assert result[:-1] == rows[: len(result) - 1] != []
        assert shrunk(tok, [[*row.values()] for row in rows], budget)[-2][2] is None
    for budget in range(2, 25):
        assert shrunk(tok, rows[0], budget).get("link", rows[0]["link"]) == rows[0]["link"]


def test_what_is_too_large_is_passed_over(tok):
    digest = "".join(f"{n * 7919:x}" for n in range(90))
    assert shrunk(tok, {"id": digest, "tags": ["a", "b"]}, 30) == {
        "tags": ["a", "b"],
        "…": "1 more",
    }


def test_pins_through_paths(tok):
    assert shrunk(tok, pod(), 25, pin=["status.phase"])["status"]["phase"] == "Running"
    issues = [issue(n) for n in range(13)]
    for pin in (("*", "timeline_url"), "*.timeline_url", "**.timeline_url"):
        kept = records_in(shrunk(tok, issues, 200, pin=[pin], marks=False))
        assert [item["timeline_url"] for item in kept] == [i["timeline_url"] for i in issues[:9]]
    last = shrunk(tok, issues, 200, pin=["-1.user.login"])[12]
    assert last["user"]["login"] == "user12"
    assert shrunk(tok, issues, 300, pin=["*.absent"]) == shrunk(tok, issues, 300)
    odd = {"text": texts.SAMPLE, "a.b": texts.PROSE[:99], "*": {7: texts.PROSE[:99]}}
    result = shrunk(tok, odd, 70, pin=["a.b", "*.7"])
    assert result["a.b"] == result["*"]["7"] == texts.PROSE[:99]


def test_drop(tok):
    data = {"a": [{"url": "x", "n": 1}, {"url": "y", "n": 2}], "user": {"id": 1, "url": "z"}}
    assert shrunk(tok, data, 99, drop=["**.url", "a.0"]) == {"a": [{"n": 2}], "user": {"id": 1}}
    assert shrunk(tok, json.dumps(data), 99, drop=["*"], pin=["user.id"]) == {"user": {"id": 1}}
    assert shrunk(tok, data, 99, drop=["a", "**.url"], pin=["user"]) == {"user": data["user"]}
    assert shrunk(tok, {"a": 1, "b": object()}, 99, drop=["b"]) == {"a": 1}


class Trip(pydantic.BaseModel):
    link: pydantic.HttpUrl
    stops: list[int]
    secret: str = pydantic.Field("hidden", exclude=True)


@dataclasses.dataclass
class Day:
    day: datetime.date
    trip: Trip


def test_dataclasses_models_and_default(tok):
    trip, day = Trip(link="https://example.com/", stops=range(99)), datetime.date(2025, 3, 1)
    assert shrunk(tok, Day(day, trip), 999) == {
        "day": "2025-03-01",
        "trip": trip.model_dump(mode="json"),
    }
    assert shrunk(tok, [Day(day, trip)], 45, pin=["0.trip.link"])[0]["trip"]["stops"][:2] == [0, 1]
    assert shrunk(tok, {"a": {3}, "b": day}, 99, default=repr) == {"a": "{3}", "b": repr(day)}
    with pytest.raises(TypeError, match=re.escape("data['b'] is of type set")):
        tok.truncate_json({"b": {day}}, 99)


def test_what_is_dropped_is_never_converted(tok):
    seen = []
    rows = [{"id": n, "tags": {n}} for n in range(100_000)]
    kept = shrunk(tok, rows, 300, default=lambda tags: seen.append(1) or sorted(tags))
    assert len(kept) <= len(seen) < 200
