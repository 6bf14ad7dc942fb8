"""`fit` keeps the same records however they are held, and says where a list lost some."""

import csv
import dataclasses
import io
import json
import re
import sqlite3
from collections import namedtuple
from contextlib import closing

import jinja2
import mcp
import pandas
import polars
import pydantic
import pytest

from tokenbudget import Rule

from ..condense_samples import WORDS

KEYS = ["id", "job", "state"]


def jobs(state):
    return [(n, f"build {WORDS[n % 99]}", state if n == 347 else "done") for n in range(600)]


def as_csv(rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows([KEYS, *rows])
    return text.getvalue()


def as_markdown(rows):
    return "".join(f"| {a} | {b} | {c} |\n" for a, b, c in [KEYS, ["---"] * 3, *rows])


def as_dicts(rows):
    return [dict(zip(KEYS, row, strict=True)) for row in rows]


def from_sqlite(rows):
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        return [database.execute("select ?, ?, ?", row).fetchone() for row in rows]


def as_records(kind):
    return lambda rows: [kind(**row) for row in as_dicts(rows)]


CONTAINERS = {
    "JSON": lambda rows: json.dumps(as_dicts(rows)),
    "JSON arrays": json.dumps,
    "JSON Lines": lambda rows: "\n".join(map(json.dumps, as_dicts(rows))),
    "CSV": as_csv,
    "quoted CSV": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL, delimiter=";"),
    "TSV": lambda rows: as_csv(rows, delimiter="\t"),
    "a Markdown table": as_markdown,
    "a Markdown page": lambda rows: f"# Jobs\n\nThese **ran** today.\n\n{as_markdown(rows)}",
    "dicts": as_dicts,
    "dicts in a dict": lambda rows: {"total": 600, "items": as_dicts(rows)},
    "dicts by id": lambda rows: {row["id"]: row for row in as_dicts(rows)},
    "tuples": list,
    "named tuples": as_records(namedtuple("Job", KEYS)),
    "dataclasses": as_records(dataclasses.make_dataclass("Job", KEYS)),
    "models": as_records(pydantic.create_model("Job", id=int, job=str, state=str)),
    "sqlite": from_sqlite,
    "pandas": lambda rows: pandas.DataFrame(rows, columns=KEYS),
    "polars": lambda rows: polars.DataFrame(rows, schema=KEYS, orient="row"),
}


def shown(fields):
    value = fields["rows"]
    if hasattr(value, "columns"):
        return value.to_csv() if hasattr(value, "iloc") else value.write_csv()
    is_from_sqlite = isinstance(value, list) and value and isinstance(value[0], sqlite3.Row)
    return str([*map(tuple, value)] if is_from_sqlite else value)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("state", ["FAILED", "refunded"])
@pytest.mark.parametrize("query", [None, "Which build is done?"])
@pytest.mark.parametrize("render", [None, shown])
def test_the_one_unlike_record_stays_in_any_container(tok, container, state, query, render):
    rows = CONTAINERS[container](jobs(state))
    fit = tok.fit({"rows": rows}, 400, query=query, render=render)
    assert type(fit.value["rows"]) is type(rows)
    assert state in shown(fit.value)
    assert shown(fit.value).count("done") > 8
    assert fit.tokens <= 400


def test_a_rule_or_truncate_object_keeps_the_plain_start(tok):
    rows = as_dicts(jobs("FAILED"))
    for kept in (
        tok.truncate_object({"rows": rows}, 200),
        tok.fit({"rows": rows}, 200, rules={"rows": Rule(keep="head")}).value,
    ):
        assert kept["rows"][:9] == rows[:9]
        assert "FAILED" not in str(kept)


COMMENTS = [
    {"created_at": f"2026-03-{day:02}T09:00:00Z", "body": f"On day {day}: " + "it reads well. " * 9}
    for day in range(1, 13)
]


@pytest.mark.parametrize("hold", [list, json.dumps, pandas.DataFrame, lambda rows: {"a": rows}])
@pytest.mark.parametrize("newest_first", [False, True])
def test_records_in_order_of_time_keep_the_first_and_the_newest(tok, hold, newest_first):
    rows = hold(COMMENTS[::-1] if newest_first else COMMENTS)
    days = re.findall(r"On day (\d+)", shown(tok.fit({"rows": rows}, 200).value))
    assert {"1", "12", "11"} <= {*days}
    assert "5" not in days


@pytest.mark.parametrize("hold", [list, json.dumps, pandas.DataFrame])
def test_no_question_costs_the_newest_record(tok, hold):
    rows = hold([*COMMENTS, {"created_at": "2026-04-01T09:00:00Z", "body": "Don't merge."}])
    kept = shown(tok.fit({"rows": rows}, 200, query="Does day 5 read well?").value)
    assert [words for words in ("day 5", "Don't merge", "day 1:") if words not in kept] == []


PAIRS = [(n, n * 10) for n in range(600)]
LOOP = "{% for a, b in rows %}"
TEMPLATES = {
    "an f-string": (lambda f: f"Rows: {f['rows']} Total?", "({0}, {1}) {mark}] Total?"),
    "lines": (lambda f: "\n".join(map(str, f["rows"])) + "\nTotal?", "({0}, {1})\n{mark}\nTotal?"),
    "a count": (lambda f: f"{len(f['rows'])} rows: {f['rows']}.", "({0}, {1}) {mark}]."),
    "a total": (lambda f: f"{f['rows']} make {sum(dict(f['rows']))}", "({0}, {1}) {mark}] make"),
    "Jinja": (
        jinja2.Template(LOOP + "- {{ a }}: {{ b }}\n{% endfor %}- Total?").render,
        "- {0}: {1}\n{mark}\n- Total?",
    ),
    "tags": (
        jinja2.Template("<ul>" + LOOP + "<li>{{ b }}</li>{% endfor %}</ul>").render,
        "<li>{1}</li> {mark}</ul>",
    ),
    "JSON": (json.dumps, '[{0}, {1}], "… {dropped} more"]}}'),
    "text in JSON": (lambda f: json.dumps({"a": str(f["rows"])}), '({0}, {1}) {mark}]"}}'),
}


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("budget", [30, 100, 1000])
def test_a_mark_follows_the_last_item_in_any_template(tok, template, budget):
    render, ending = TEMPLATES[template]
    fit = tok.fit({"rows": PAIRS}, budget, render=render)
    kept = fit.value["rows"]
    dropped = 600 - len(kept)
    assert kept == PAIRS[: len(kept)]
    assert ending.format(*kept[-1], mark=f"[… {dropped} more]", dropped=dropped) in fit.text
    assert budget - 12 <= fit.tokens == tok.count(fit.text) <= budget
    assert str(fit) == fit.text


@pytest.mark.parametrize(
    "render",
    [
        lambda f: [{"role": "user", "content": f"{f['rows']}"}],
        lambda f: [{"role": "user", "content": [{"type": "text", "text": str(f["rows"])}]}],
        lambda f: [{"role": "user", "content": str(row)} for row in [*f["rows"], "Total?"]],
    ],
)
def test_messages_get_the_mark(tok, render):
    fit = tok.fit({"rows": PAIRS}, 100, render=render)
    kept = fit.value["rows"]
    assert re.search(
        rf"{re.escape(str(kept[-1]))}( |\\n)\[… {600 - len(kept)} more\]", str(fit.messages)
    )
    assert 85 < fit.tokens == tok.count_messages(fit.messages) <= 100


def test_each_list_gets_its_own_mark_at_any_depth(tok):
    obj = {"a": PAIRS, "b": {"title": "Rain all day", "notes": ["It rained."] * 300}, "c": PAIRS}
    fit = tok.fit(obj, 300, render="{a}\n{b}".format_map)
    lost = [600 - len(fit.value["a"]), 300 - len(fit.value["b"]["notes"])]
    assert re.findall(r"\[… (\d+) more\]", fit.text) == [*map(str, lost)]


def test_a_list_that_lost_everything_says_so(tok):
    obj = {"rows": PAIRS, "ask": "Total? " * 30}
    assert (
        "Rows: [ [… 600 more]] Total?"
        in tok.fit(obj, 40, ["rows"], render="Rows: {rows} {ask}".format_map).text
    )


def test_a_mark_that_has_no_room_is_left_out(tok):
    assert tok.fit({"rows": PAIRS}, 3, render="{rows}".format_map).text == "[]"


@pytest.mark.parametrize(
    "rule", [Rule(keep="head"), Rule(score="0"), Rule(whole_items=True), Rule(skip_oversized=True)]
)
def test_a_rule_that_chooses_the_items_gets_no_mark(tok, rule):
    fit = tok.fit({"rows": PAIRS}, 100, rules={"rows": rule}, render=str)
    assert fit.text == str(fit.value)


def test_a_history_gets_no_mark(tok):
    chat = [{"role": ("user", "assistant")[n % 2], "content": f"Turn {n}."} for n in range(99)]
    fit = tok.fit({"chat": chat}, 100, render=str)
    assert fit.text == str(fit.value)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_counts_as_its_csv(tok, library):
    fit = tok.fit({"rows": CONTAINERS[library](jobs("FAILED"))}, 300)
    kept = fit.value["rows"]
    text = kept.to_csv(index=False) if library == "pandas" else kept.write_csv()
    assert 290 < fit.tokens == tok.count(text) <= 300
    assert fit.fields["rows"].dropped_items == 600 - len(kept)


@pytest.mark.parametrize("write", ["to_csv", "to_string"])
def test_a_rendered_frame_says_how_many_rows_it_lost(tok, write):
    frame = CONTAINERS["pandas"](jobs("FAILED"))
    fit = tok.fit({"rows": frame}, 300, render=lambda f: getattr(f["rows"], write)() + "\nWhy?")
    assert re.search(rf"FAILED\n+\[… {600 - len(fit.value['rows'])} more\]\n+Why\?$", fit.text)
    assert len(frame) == 600


def schema(word):
    members = {
        f"{word}_{n}": {"type": "string", "description": f"The {word}. " * 9} for n in range(3)
    }
    return {"type": "object", "properties": members, "required": [*members]}


def tool(word, key="parameters"):
    return {"name": f"get_{word}", "description": f"Looks up the {word}. " * 9, key: schema(word)}


TOOLS = {
    "OpenAI": lambda word: {"type": "function", "function": tool(word)},
    "Responses": lambda word: {"type": "function", **tool(word)},
    "Anthropic": lambda word: tool(word, "input_schema"),
    "MCP": lambda word: mcp.Tool(**tool(word, "inputSchema")),
    "Bedrock": lambda word: {
        "toolSpec": tool(word, "inputSchema") | {"inputSchema": {"json": schema(word)}}
    },
    "a schema": schema,
}


@pytest.mark.parametrize("kind", TOOLS)
@pytest.mark.parametrize("render", [None, str])
@pytest.mark.parametrize("hold", [list, lambda tools: dict(enumerate(tools))])
def test_each_tool_is_whole_or_gone(tok, kind, render, hold):
    tools = [*map(TOOLS[kind], [*WORDS[50:70], "zanzibar"])]
    for budget in range(500, 900, 70):
        fit = tok.fit({"tools": hold(tools)}, budget, query="Zanzibar?", render=render)
        kept = fit.value["tools"]
        kept = [*kept.values()] if isinstance(kept, dict) else kept
        assert tools[-1] in kept
        assert [each for each in kept if each not in tools] == []


@pytest.mark.parametrize("render", [None, str])
def test_a_schema_that_stands_alone_is_whole_or_empty(tok, render):
    obj = {"schema": schema("fare"), "notes": "It rained. " * 500}
    kept = [tok.fit(obj, budget, render=render).value["schema"] for budget in range(20, 400, 20)]
    assert (kept[0], kept[-1]) == ({}, schema("fare"))
    assert all(each in ({}, schema("fare")) for each in kept)


@pytest.mark.parametrize("query", [None, "fare_7"])
@pytest.mark.parametrize("render", [json.dumps, lambda fields: "\n".join(fields["files"].values())])
def test_files_that_are_left_out_are_counted_with_or_without_a_query(tok, query, render):
    files = {f"src/f{n}.py": f"def fare_{n}():\n    return {n}\n" * 30 for n in range(100)}
    fit = tok.fit({"files": files}, 300, query=query, render=render)
    assert 0 < len(fit.value["files"]) < 100
    assert f"{100 - len(fit.value['files'])} more" in fit.text
    assert tok.count(fit.text) <= 300
