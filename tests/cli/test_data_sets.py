"""count and chunk on JSON Lines, run as a user runs them."""

import json
import os
import random
import subprocess

import numpy as np
import pytest

from tokenbudget import count_request

from ..builders import COMMAND, count

HELLO = [{"role": "user", "content": "hello"}]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def fields(*paths):
    return [word for path in paths for word in ("--field", path)]


RECORD = {
    "prompt": "one",
    "completion": "one two",
    "a.b": "a b c d",
    "meta": {"title": "a b c d e f g h", "gone": None, "n": 1},
    "messages": [{"content": "a " * 15}, {"content": None}, {}, {"content": "a " * 31}],
}


@pytest.mark.parametrize(
    ("paths", "tokens"),
    [
        (["prompt", "completion"], 3),
        (["a.b"], 4),
        (["meta.title", "meta.gone.title"], 8),
        (["meta.*", "meta.title"], 8),
        (["messages.*.content"], 48),
        (["messages.-1.content"], 32),
        (["**"], 63),
    ],
)
def test_fields_are_paths_that_add_up(cli, paths, tokens):
    assert cli("count", *fields(*paths), stdin=lines(RECORD)).out == f"{tokens}\n"


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("meta.titel", "line 1 has no field 'meta.titel'"),
        ("mesages.*.content", "line 1 has no field"),
        ("messages.*.contnet", "no line has a match"),
        ("meta.n", "'meta.n' is not text"),
    ],
)
def test_a_mistaken_path_is_never_just_zero(cli, path, cause):
    assert cause in cli("count", "--field", path, stdin=lines(RECORD), status=2).err


def test_a_bad_line_is_reported_and_the_rest_are_counted(cli, tmp_path):
    (tmp_path / "a").write_bytes(b'{"t": "one"}\n{"t":\n{}\n' + b"[" * 9999 + b'\n{"t": "a b"}')
    run = cli("count", "a", "--field", "t", status=2)
    assert run.out == "3 a\n"
    assert [line.split()[1:4] for line in run.err.splitlines()] == [
        ["a:", "line", number] for number in "234"
    ]
    run = cli("chunk", "a", "--field", "t", "-n", 9, status=2)
    assert [json.loads(line)["line"] for line in run.out.splitlines()] == [1, 5]


def test_requests_are_found_in_batch_files_and_counted_for_their_own_models(cli):
    gpt, gemini = {"model": "gpt-4o", "messages": HELLO}, {"model": "gemini-2.5-pro"}
    gemini |= {"contents": [{"role": "user", "parts": [{"text": "Привет, мир"}]}]}
    data = lines(gpt, {"custom_id": "1", "body": gpt}, {"params": gpt}, {"request": gemini})
    expected = 3 * 8 + count_request(gemini).tokens
    assert cli("count", "--requests", stdin=data).out == f"{expected}\n"
    unknown = lines(gpt | {"model": "ours"}, gpt, [])
    run = cli("count", "--requests", stdin=unknown, status=2)
    assert run.out == f"{8 + count_request(gpt | {'model': 'ours'}).tokens}\n"
    assert "estimate" in run.err
    assert "line 3 is not a request" in run.err


def test_t_replaces_a_lines_model_and_an_estimate_says_so(cli):
    run = cli(
        *("count", "--requests", "--json", "-t", "claude-sonnet-4-5"),
        stdin=lines({"model": "gpt-4o", "messages": HELLO}),
    )
    claude = count_request({"model": "claude-sonnet-4-5", "messages": HELLO})
    assert json.loads(run.out)["total"] == claude.tokens
    assert json.loads(run.out)["estimates"] == 1
    assert "estimated, not exact: 1 of 1" in run.err


def test_a_finished_conversation_pays_for_no_reply(cli):
    example = {"messages": [*HELLO, {"role": "assistant", "content": "hello"}]}
    run = cli("count", "--requests", stdin=lines(example))
    assert run.out == f"{2 * (3 + count('user') + count('hello'))}\n"
    assert "with -t" in run.err


@pytest.mark.parametrize("records", [1, 2, 101, 1000])
def test_statistics_are_numpys(cli, records):
    rng = random.Random(0)
    sizes = [rng.randrange(300) for _ in range(records)]
    data = lines(*({"t": " a" * size} for size in sizes))
    options = ("count", "--field", "t", "--stats", "--max", 190)
    report = json.loads(cli(*options, "--json", stdin=data, status=1).out)
    p95, p99 = np.percentile(sizes, [95, 99], method="inverted_cdf")
    assert report["stats"] == {
        "records": records,
        "total": sum(sizes),
        "mean": round(np.mean(sizes), 2),
        "median": np.median(sizes),
        "p95": p95,
        "p99": p99,
        "max": max(sizes),
    }
    over = [(line, size) for line, size in enumerate(sizes, 1) if size > 190]
    assert [(each["line"], each["tokens"]) for each in report["over"]] == over
    run = cli(*options, stdin=data, status=1)
    assert f"max {max(sizes)}" in " ".join(run.out.split())
    assert "█" not in run.out
    assert [int(line.split()[4][:-1]) for line in run.err.splitlines()] == [n for n, _ in over]


def test_statistics_need_records_but_there_may_be_none(cli):
    assert "--field or --requests" in cli("count", "--stats", status=2).err
    assert cli("count", "--stats", "--requests").out.split()[:2] == ["records", "0"]


def test_a_terminal_gets_a_histogram(tmp_path):
    pty = pytest.importorskip("pty")
    reader, writer = pty.openpty()
    data = lines(*({"t": " a" * size} for size in [1, 1, 1, 1, 2]))
    subprocess.run([*COMMAND, "count", "--field", "t", "--stats"], input=data, stdout=writer)
    shown = os.read(reader, 9999).decode()
    assert f"1 to 1 │{'█' * 40} 4" in shown
    assert f"2 to 2 │{'█' * 10} 1" in shown


def test_chunk_lines_gain_only_the_keys_that_apply(cli, tmp_path):
    (tmp_path / "a.md").write_text("# A\n\nOne.\n")
    (tmp_path / "b").write_bytes(lines(RECORD))

    def extras(*args):
        chunk = json.loads(cli("chunk", "-n", 50, *args).out.splitlines()[0])
        return dict([*chunk.items()][4:])

    first = {"line": 1, "page": 1, "last_page": 1}
    assert extras("a.md", "--format", "code") == first
    assert extras("a.md") == first | {"headings": ["A"]}
    assert extras("a.md", "b") == first | {"file": "a.md", "headings": ["A"]}
    assert extras("b", "--field", "prompt") == first | {"text_line": 1}
    assert extras("b", "--field", "messages.*.content")["field"] == "messages.0.content"
    run = cli("chunk", "-n", 50, "missing", "a.md", status=2)
    assert "missing: No such file" in run.err
    assert "One." in run.out


def test_chunk_copies_a_records_fields(cli):
    rows = "".join(
        json.dumps({"id": n, "m": {"url": f"u{n}"}, "text": "One.\nTwo."}) + "\n" for n in (7, 8)
    ).encode()
    command = ("chunk", "-n", 3, "--field", "text", "--copy", "id", "--copy")
    chunks = map(json.loads, cli(*command, "m.url", stdin=rows).out.splitlines())
    assert [(c["id"], c["m.url"], c["line"], c["text_line"]) for c in chunks] == [
        (7, "u7", 1, 1), (7, "u7", 1, 2), (8, "u8", 2, 1), (8, "u8", 2, 2),
    ]  # fmt: skip
    assert "'url'" in cli(*command, "url", stdin=rows, status=2).err
