"""Data sets in each format: counted, and repaired by `tokenbudget fit`."""

import csv
import gzip
import json
import signal
import subprocess
import sys
import time

import pyarrow
import pytest
from pyarrow import parquet

from .. import zoo
from ..builders import say, words

ROWS = [{"id": "1", "text": 'Short, "quoted"\nand é'}, {"id": "2", "text": words(50)}]
FITTED = [ROWS[0], {"id": "2", "text": words(20)}]


def write_table(path, delimiter=",", encoding="utf-8"):
    with open(path, "w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows([[*ROWS[0]], *(r.values() for r in ROWS)])


def table(path, delimiter=","):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return [*csv.DictReader(file, delimiter=delimiter)]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


KINDS = {
    "a.jsonl": (
        lambda p: p.write_bytes(lines(ROWS)),
        lambda p: [*map(json.loads, p.read_bytes().splitlines())],
    ),
    "a.jsonl.gz": (
        lambda p: p.write_bytes(gzip.compress(lines(ROWS))),
        lambda p: [*map(json.loads, gzip.decompress(p.read_bytes()).splitlines())],
    ),
    "a.json": (
        lambda p: p.write_text(json.dumps(ROWS, indent=2)),
        lambda p: json.loads(p.read_bytes()),
    ),
    "a.csv": (lambda p: write_table(p, ";", "utf-8-sig"), lambda p: table(p, ";")),
    "a.tsv": (lambda p: write_table(p, "\t"), lambda p: table(p, "\t")),
    "a.parquet": (
        lambda p: parquet.write_table(pyarrow.Table.from_pylist(ROWS), p),
        lambda p: parquet.read_table(p).to_pylist(),
    ),
}


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_is_counted_and_fitted(cli, tmp_path, tok, name):
    write, read = KINDS[name]
    write(tmp_path / name)
    assert (
        int(cli("count", name, "--field", "text").out.split()[0]) == tok.count(ROWS[0]["text"]) + 50
    )
    done = cli("fit", name, "-n", 20, "--field", "text", "-o", f"b{name}")
    assert done.out == "1 kept whole, 1 cut, 0 left out\n"
    assert read(tmp_path / f"b{name}") == FITTED
    if not name.endswith(("gz", "parquet")):
        assert (tmp_path / f"b{name}").read_bytes()[:40] == (tmp_path / name).read_bytes()[:40]
    mistyped = cli("fit", name, "-n", 20, "--field", "txet", "-o", f"b{name}", status=2)
    assert "'id', 'text'" in mistyped.err
    assert read(tmp_path / f"b{name}") == FITTED


def test_a_title_blank_rows_and_letter_case(cli):
    assert (
        cli("count", "--field", "text", stdin=b"Report;\n\nID;Text\n1;a b\n;\n2;c\n").out == "3\n"
    )


def test_parquet_keeps_its_schema(cli, tmp_path):
    schema = pyarrow.schema(
        {"n": pyarrow.int8(), "a": pyarrow.large_string(), "b": pyarrow.string()}, {"k": "v"}
    )
    rows = [{"n": 1, "a": words(9), "b": words(9)}, {"n": 2, "a": None, "b": words(99)}]
    parquet.write_table(pyarrow.Table.from_pylist(rows, schema), tmp_path / "a.parquet")
    cli("fit", "a.parquet", "-n", 12, "--field", "b", "--field", "a", "-o", "b.parquet")
    fitted = parquet.read_table(tmp_path / "b.parquet")
    assert fitted.schema.equals(schema, check_metadata=True)
    assert fitted.to_pylist() == [rows[0] | {"b": words(3)}, rows[1] | {"b": words(12)}]


def test_errors_past_twenty_are_counted(cli):
    done = cli("count", "--field", "text", stdin=lines(ROWS) + b"{oops\n" * 50, status=2)
    assert done.err.count("is not JSON") == 20
    assert "and 30 more" in done.err
    assert (
        len(cli("count", "--field", "txet", stdin=lines(ROWS * 30), status=2).err.splitlines()) == 1
    )


@pytest.mark.parametrize("is_sharegpt", [False, True])
def test_a_fine_tuning_file(cli, tmp_path, is_sharegpt):
    def example(turns, size):
        talk = [say(("user", "assistant")[n % 2], f"{n}" + words(70)) for n in range(turns)]
        return [say("system", "Be brief."), *talk, say("assistant", json.dumps([1] * size))]

    def record(messages):
        speakers = {"system": "system", "user": "human", "assistant": "gpt"}
        turns = [{"from": speakers[m["role"]], "value": m["content"]} for m in messages]
        return {"conversations": turns} if is_sharegpt else {"messages": messages}

    examples = [example(1, 2), example(9, 30), example(1, 200), example(1, 50)]
    (tmp_path / "a.jsonl").write_bytes(lines(map(record, examples)))
    command = ("fit", "a.jsonl", "-n", 200, "--requests", "-t", zoo.SMOL, "-o", "b.jsonl")
    done = cli(*command)
    assert done.out.startswith("1 kept whole, 2 cut, 1 left out")
    assert "line 3" in done.err
    written = (tmp_path / "b.jsonl").read_bytes().splitlines()
    for line, whole in zip(written, [*examples[:2], examples[3]], strict=True):
        [turns] = json.loads(line).values()
        roles = {"human": "user", "gpt": "assistant"}
        messages = [say(roles.get(role, role), text) for role, text in map(dict.values, turns)]
        assert len(zoo.pretrained(zoo.SMOL).apply_chat_template(messages)["input_ids"]) <= 200
        assert messages[-1] == whole[-1]
        assert [m["role"] for m in messages] == [m["role"] for m in example(len(turns) - 2, 0)]
    assert cli(*command, "--skip-oversized").out.startswith("1 kept whole, 0 cut, 3 left out")


def test_the_input_is_never_overwritten(cli, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(lines(ROWS))
    assert (
        "input"
        in cli("fit", "a.jsonl", "-n", 9, "--field", "text", "-o", "./a.jsonl", status=2).err
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals and limits")
@pytest.mark.parametrize("end", ["SIGINT", "SIGKILL", "a full disk"])
def test_an_earlier_output_stays_whole(tmp_path, cli, end):
    import resource

    def limit():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if end == "a full disk":
            resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))

    (output := tmp_path / "b.jsonl").write_text("earlier")
    arguments = ["fit", "-n", "99", "--field", "text", "-o", output]
    command = [sys.executable, "-m", "tokenbudget", *arguments]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=limit
    ) as process:
        if end == "a full disk":
            process.communicate(lines(ROWS * 99))
        else:
            process.stdin.write(lines(ROWS * 2000))
            process.stdin.flush()
            while not [*tmp_path.glob(".b.jsonl.*.tmp")]:
                time.sleep(0.01)
            process.send_signal(getattr(signal, end))
    assert process.returncode
    assert output.read_text() == "earlier"
    cli(*arguments, stdin=lines(ROWS))
    assert [*tmp_path.iterdir()] == [output]
