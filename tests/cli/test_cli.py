"""count, truncate, chunk and show, run as a user runs them."""

import gzip
import io
import json
import os
import random
import subprocess
import time
from functools import partial

import pytest

import tokenbudget
from tokenbudget._io import files
from tokenbudget._io.decoding import Decoding
from tokenbudget._text import truncating

from .. import texts, zoo
from ..builders import COMMAND, SAVED, count


def write(folder, contents):
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def test_count_prints_like_wc(cli, tmp_path):
    write(tmp_path, SAVED)
    tokens = count(texts.SAMPLE)
    assert cli("count", stdin=SAVED["gzip"]).out == f"{tokens}\n"
    assert (
        cli("count", "plain", "-t", "gpt-4o").out
        == f"{zoo.counter('o200k_base')(texts.SAMPLE)} plain\n"
    )
    lines = [line.split(maxsplit=1) for line in cli("count", *SAVED).out.splitlines()]
    assert lines == [*([str(tokens), name] for name in SAVED), [str(tokens * len(SAVED)), "total"]]


def test_a_folder_skips_hidden_ignored_and_binary_files(cli, tmp_path):
    kept = ["p/a.txt", "p/keep.log", "p/sub/b.log", "p/sub/é\x1b.txt"]
    skipped = ["p/.env", "p/.cache/c.txt", "p/x.log", "p/build/d.txt", "p/sub/local.txt", "p/mine"]
    write(tmp_path, dict.fromkeys(kept + skipped, b"one two") | {"p/image.png": b"\x89PNG\0\0"})
    ignores = {
        ".gitignore": b"*.log\r\n!keep.log\r\nbuild/\r\n",
        "p/sub/.gitignore": b"/local.txt\n!b.log",
    }
    write(tmp_path, ignores | {".git/info/exclude": b"mine"})
    run = cli("count", "p", PYTHONUTF8="1")
    names = [line.split()[1] for line in run.out.splitlines()]
    assert names == [*kept[:-1], "p/sub/é\\x1b.txt", "total"]
    assert run.err == "tokenbudget: skipped 1 binary file\n"
    assert "p/build/d.txt" in cli("count", "p/build").out


def test_bad_files_get_a_line_each_and_the_rest_are_counted(cli, tmp_path):
    write(
        tmp_path,
        {"good": b"one two", "binary": b"\0\1", "cut.gz": SAVED["gzip"][:99], "old": b"caf\xe9"},
    )
    run = cli(
        "count",
        "--json",
        "--max",
        0,
        "missing",
        "binary",
        "good/x",
        "cut.gz",
        "good",
        "old",
        status=2,
    )
    causes = [
        "missing: No such file",
        "binary: binary",
        "good/x: Not a dir",
        "cut.gz: broken",
        "old: not valid utf-8 at byte offset 3",
    ]
    assert all(cause in line for cause, line in zip(causes, run.err.splitlines()[:5], strict=True))
    report = json.loads(run.out)
    assert [row["tokens"] for row in report["files"]] == [None] * 4 + [2, None]
    assert report["total"] == 2
    assert not cli("count", "old", "--encoding", "latin-1").err


def test_max_guards_each_input(cli, tmp_path):
    write(tmp_path, {"a": b"one two", "b": b"one two three"})
    assert not cli("count", "--max", 3, "a", "b").err
    assert (
        cli("count", "--max", 2, "a", "b", status=1).err
        == "tokenbudget: b: 3 tokens is over --max 2\n"
    )


def test_a_field_of_json_lines(cli, tmp_path):
    lines = '{"t": "one\u2028two", "n": 1}\r\n\n{"t": null}\n{"t": "🦩"}'
    assert (
        cli("count", "--field", "t", stdin=lines.encode("utf-16")).out
        == f"{count('one' + chr(0x2028) + 'two') + 3}\n"
    )
    write(tmp_path, {"a": b'{"t":""}\n{"t":', "b": b"[]", "c": b'{"t": 1}'})
    errors = cli("count", "--field", "t", *"abc", status=2).err.splitlines()
    causes = [
        "a: line 2 is not JSON",
        "b: line 1 has no field 't'",
        "c: line 1: the field 't' is not text",
    ]
    assert all(cause in line for cause, line in zip(causes, errors, strict=True))


def test_truncate_writes_just_the_result(cli, tok):
    assert cli("truncate", "-n", -2, stdin=b"Hello, world!").out == "Hello,"
    run = cli(
        "truncate",
        "-n",
        40,
        "--keep",
        "both",
        "--marker",
        " … ",
        "--boundary",
        "word",
        stdin=SAVED["utf16"],
    )
    assert run.out == tok.truncate(texts.SAMPLE, 40, keep="both", marker=" … ", boundary="word")
    data = json.dumps({"rows": [texts.SAMPLE] * 9, "ok": True})
    assert cli(
        "truncate", "-n", 50, "--format", "json", stdin=data.encode()
    ).out == tok.truncate_json(data, 50)
    assert (
        "standard input: data is not valid JSON at line 1"
        in cli("truncate", "-n", 5, "--format", "json", stdin=b"{", status=2).err
    )
    assert "--keep" in cli("truncate", "-n", 5, "--format", "json", "--keep", "tail", status=2).err


class Watched(io.BytesIO):
    bytes_read = 0

    def read(self, size=-1):
        data = super().read(size)
        self.bytes_read += len(data)
        return data


@pytest.mark.parametrize("keep", ["head", "tail", "both"])
@pytest.mark.parametrize("form", ["utf-8", "utf-16", "gzip"])
@pytest.mark.parametrize("name", ["cl100k_base", "llama2"])
def test_an_excerpt_truncates_as_the_whole_file_does(name, form, keep, monkeypatch):
    tok = zoo.subject(name)
    for copies, block, budget in [(1, 101, 700), (1, 102, 5000), (3, 103, 90), (900, 4099, 3000)]:
        monkeypatch.setattr(files, "BLOCK_BYTES", block)
        # With random digits, so that even compressed it is far larger than what may be read.
        numbers = random.Random(0)
        text = "".join(f"{numbers.getrandbits(12 * copies):x}{texts.SAMPLE}" for _ in range(copies))
        text += "🦩" * 99
        saved = text.replace("\n", "\r\n")
        file = Watched(gzip.compress(saved.encode()) if form == "gzip" else saved.encode(form))
        with files.opened(file) as opened:
            read_end = partial(files.read_end, opened, Decoding())
            part = truncating.excerpt(tok._meter, opened.text(Decoding()), budget, keep, read_end)
        options = {"keep": keep, "boundary": "sentence"}
        assert tok.truncate(part, budget, **options) == tok.truncate(text, budget, **options)
    assert len(file.getvalue()) > 1_200_000
    reads_through = form == "gzip" and keep != "head"
    most = 600_000 if form == "gzip" else 200_000  # The decompressor reads 512 KB ahead.
    assert (file.bytes_read < most) != reads_through


def test_chunk_writes_json_lines(cli, tok):
    text = texts.SAMPLE + "\x9b\u2028"
    out = cli("chunk", "-n", 64, "--overlap", 8, stdin=text.encode()).out
    assert [*map(json.loads, out.splitlines())] == [
        c._asdict() | {"line": c.line, "page": 1, "last_page": 1}
        for c in tok.chunk(text, 64, overlap=8)
    ]
    assert "\x9b" not in out
    assert "overlap" in cli("chunk", "-n", 4, "--overlap", 4, status=2).err


def test_show_colours_tokens_and_escapes_controls(cli):
    text = b"Hello world\x1b\n"
    assert cli("show", stdin=text, FORCE_COLOR="1", NO_COLOR="1").out == "Hello│ world│\\x1b│\\n\n"
    coloured = cli("show", stdin=text, FORCE_COLOR="1").out
    assert coloured.startswith(
        "\x1b[30;46mHello\x1b[0m\x1b[30;43m world\x1b[0m\x1b[30;42m\\x1b\x1b[0m"
    )


def test_version_help_and_mistakes(cli):
    assert cli("--version").out == f"tokenbudget {tokenbudget.__version__}\n"
    for command in ("count", "truncate", "chunk", "show", "compare", "model", "train", "ui"):
        assert f"usage: tokenbudget {command}" in cli(command, "--help").out
    assert "Did you mean 'gpt-4o'" in cli("count", "-t", "gpt 4o", status=2).err
    assert "unknown text encoding" in cli("count", "--encoding", "klingon", status=2).err


def test_a_closed_pipe_is_quiet(tmp_path):
    write(tmp_path, {"big": texts.PROSE.encode() * 3})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "chunk", "-n", "9", tmp_path / "big"], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_long_work_shows_a_bar_on_a_terminal():
    import select

    ours, theirs = os.openpty()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": theirs}
    shown, sent = b"", 0
    with subprocess.Popen(
        [*COMMAND, "count"], env=os.environ | {"TERM": "xterm"}, **pipes
    ) as process:
        while b"Counting" not in shown and sent < 600:
            process.stdin.write(b" word" * 20_000)
            sent += 1
            time.sleep(0.05)
            shown += os.read(ours, 9999) if select.select([ours], [], [], 0)[0] else b""
        assert process.communicate()[0] == b"%d\n" % (sent * 20_000)
    assert b"Counting" in shown


def test_input_past_a_limit_is_refused_while_it_is_read(cli, tmp_path):
    endless = gzip.compress(b"a" * 10_000_000) * 300  # One line of 3 GB.
    write(tmp_path, {"big.gz": endless})
    runs = {
        "line 1 is over the limit of 100,000,000": ("count", "--field", "t"),
        "over the limit of 250,000,000": ("truncate", "-n", 5, "--format", "json"),
        "unpacked, is over the limit of 10,000,000": ("compare", "-t", "gpt-4", "--leaderboard"),
    }
    for cause, command in runs.items():
        assert cause in cli(*command, "big.gz", status=2).err


def test_running_out_of_memory_is_one_line(python):
    program = """
        import sys, tokenbudget
        from tokenbudget._cli.main import main
        tokenbudget.TextTokenizer.count_stream = lambda *_: bytes(1 << 60)
        sys.stderr = sys.stdout
        print(main(["count", sys.executable]))
    """
    assert python(program).endswith(": out of memory\n2")
