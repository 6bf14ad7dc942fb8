"""What a reviewer needs of JSON, tables and logs."""

import json
import random
import re

import pytest

from tokenbudget import fit_request

from ..builders import say
from ..condense_samples import noise

JOBS = [{"id": n, "state": "done", "took": n * 7} for n in range(600)]


@pytest.mark.parametrize(
    "odd", [{"state": "failed", "error": "disk full"}, {"state": "failed"}, {"error": "disk full"}]
)
def test_a_record_that_is_unlike_the_rest_stays(tok, odd):
    jobs = [*JOBS[:347], JOBS[347] | odd, *JOBS[348:]]
    text = json.dumps({"jobs": jobs})
    call = {"id": "c", "type": "function", "function": {"name": "jobs", "arguments": "{}"}}
    step = [
        say("assistant", "") | {"tool_calls": [call]},
        say("tool", text) | {"tool_call_id": "c"},
    ]
    request = fit_request(
        {"model": "gpt-4o", "messages": [say("user", "Check."), *step]}, 250
    ).request
    for kept in (
        tok.condense(text, 200).text,
        tok.truncate_json({"jobs": jobs}, 200),
        request["messages"][-1]["content"],
    ):
        items = json.loads(kept)["jobs"]
        assert items[0] == jobs[0]
        assert jobs[347] in items
        assert total_of(items) == 600


def total_of(items):
    return sum(int(item.split()[1]) if isinstance(item, str) else 1 for item in items)


def test_facts_come_before_links_in_a_record_of_many_keys(tok):
    links = {f"part{n}_url": f"https://api.example.com/repos/o/ferry/part{n}" for n in range(60)}
    facts = {"language": "Python", "archived": False, "default_branch": "main", "forks": 7}
    record = {"name": "ferry", **links, **facts, **{f"has_{n}": True for n in range(30)}}
    assert json.loads(tok.condense(json.dumps(record), 400).text).items() >= facts.items()


def test_a_second_cut_gives_the_true_number(tok):
    items = tok.truncate_json([{"n": n, "ok": n != 500} for n in range(1000)], 400)
    assert total_of(json.loads(tok.truncate_json(items, 60))) == 1000
    members = json.loads(
        tok.truncate_json(tok.truncate_json({f"k{n}": n for n in range(1000)}, 400), 60)
    )
    assert members["…"] == f"{1001 - len(members)} more"
    log = tok.condense("".join(f"INFO step {n}\n" for n in range(1000)), 400).text
    again = tok.condense(log, 60).text
    assert again.count("INFO") + sum(map(int, re.findall(r"… (\d+) line", again))) == 1000


def test_empty_rows_give_way_to_real_ones(tok):
    table = "id,port,fare\n" + "".join(f"{n},Oban,{n * 3}\n" for n in range(500)) + ",,\n" * 2000
    kept = tok.condense(table, 500).text
    assert kept.endswith("499,Oban,1497\n[… 2000 lines]")
    assert ",," not in kept


def test_a_title_with_thousands_of_commas(tok):
    table = "Fares" + "," * 200_000 + "\nid,fare\n" + "1,2\n" * 500
    assert "id,fare" in tok.condense(table, 200, format="table").text


def test_lines_may_end_in_cr_alone(tok):
    log = noise("INFO {} {}\n", 300) + "ERROR: disk full\n" + noise("INFO {} {}\n", 300, 1)
    assert tok.condense(log.replace("\n", "\r"), 200) == tok.condense(log, 200)
    assert "ERROR: disk full" in tok.fit({"log": log.replace("\n", "\r")}, 200).value["log"]


@pytest.mark.parametrize("letters", ["渡轮时刻表每天早上从港口出发票价", "เรือข้ามฟากออกจากท่าทุกเช้า"])
def test_a_text_without_spaces_fills_its_budget(tok, letters):
    pick = random.Random(0)
    end = "。" if letters.startswith("渡") else " "
    text = "".join(
        "".join(pick.choices(letters, k=pick.randrange(20, 150))) + end for _ in range(300)
    )
    queries = ("".join(pick.choices(letters, k=6)) for _ in range(60))
    assert min(tok.condense(text, 500, query=query).tokens for query in queries) >= 450
