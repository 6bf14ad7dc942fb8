"""What matters stays, whatever the question, the banner or the format."""

import re

import pytest

from tokenbudget import fit_request

from .. import condense_samples as samples
from ..condense_samples import noise

ERROR = "[ERROR] FareTest: expected 30 but was 25\n"
ANSWER = "[INFO] Using the toolchain at /opt/zulu\n"
COPYING = "".join(f"[INFO] Copying config file {n}\n" for n in range(1000))
BANNER = "[INFO] " + "-" * 72 + "\n"
LOGS = {
    "at the end": COPYING + ANSWER + COPYING + ERROR,
    "in the middle": COPYING + ERROR + COPYING + ANSWER + COPYING,
    "under headings": f"## Step 1\n\n{COPYING}{ANSWER}\n## Step 2\n\n{COPYING}{ERROR}{COPYING}",
    "under banners": f"\nBuilding **fares**\n{'-' * 55}\n{BANNER}{COPYING}{ANSWER}{ERROR}{COPYING}",
    "in a report": f"# CI\n\nThe **build** broke.\n\n```\n{COPYING}{ERROR}{ANSWER}{COPYING}```\n",
}
QUERIES = [None, "Why did the build fail?", "Does this change handle config files correctly?"]


def in_a_result(tok, log, query):
    call = {"id": "c", "type": "function", "function": {"name": "build", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": query or "Go on."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": log},
    ]
    return fit_request({"model": "gpt-4", "messages": messages}, 600).request["messages"][-1][
        "content"
    ]


CALLS = {
    "condense": lambda tok, log, query: tok.condense(log, 500, query=query).text,
    "fit": lambda tok, log, query: tok.fit({"log": log}, 500, query=query).value["log"],
    "pack": lambda tok, log, query: tok.pack({"ci.log": log, "a.py": "x"}, 500, query=query).text,
    "a tool's result": in_a_result,
}


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("log", LOGS)
def test_no_question_costs_the_failure(tok, log, call, query):
    assert ERROR in CALLS[call](tok, LOGS[log], query)


@pytest.mark.parametrize("call", ["condense", "fit", "pack"])
@pytest.mark.parametrize("log", LOGS)
def test_the_answer_stays_beside_the_failure(tok, log, call):
    kept = CALLS[call](tok, LOGS[log], "Which toolchain is used?")
    assert ANSWER in kept
    assert ERROR in kept


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize(
    "format", ["markdown", "code", "text", "table", "diff", "json", "yaml", "html"]
)
@pytest.mark.parametrize("log", LOGS)
def test_no_format_costs_the_failure(tok, log, format, query):
    assert ERROR in tok.condense(LOGS[log], 500, format=format, query=query).text


@pytest.mark.parametrize("log", ["under headings", "under banners"])
def test_headings_and_banners_dont_make_a_log_markdown(tok, log):
    assert tok.condense(LOGS[log], 500).format == "log"


def test_a_log_with_no_levels_times_or_colours_is_a_log(tok):
    words = samples.WORDS
    steps = "".join(f"{a} {b} {a}/{b}\n" for a, b in zip(words, words[7:], strict=False))
    failure = "src/fare.c:12:5: error: unknown type name\n"
    assert failure in tok.fit({"out": steps + failure + steps}, 200).value["out"]


def test_a_question_gets_the_room_that_a_log_without_failures_leaves(tok):
    answers = [f"[INFO] Using toolchain {n}\n" for n in range(30)]
    kept = tok.condense(COPYING + "".join(answers) + COPYING, 500, query="toolchain").text
    assert [line for line in answers if line not in kept] == []


def test_a_diff_names_every_file_beside_a_question_that_matches_one_throughout(tok):
    names = [f"src/part_{n}.py" for n in range(12)]
    rewrite = "diff --git a/z.py b/z.py\n--- a/z.py\n+++ b/z.py\n@@ -0,0 +1,900 @@\n"
    diff = samples.diff(names) + rewrite + noise("+zanzibar({}, {})\n", 900)
    kept = tok.condense(diff, 800, query="zanzibar").text
    assert [name for name in names if name not in kept] == []
    assert len(re.findall(r"\+zanzibar", kept)) > 10
