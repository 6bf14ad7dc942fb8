"""Data sets as people really save them, and outputs that are no plain file."""

import io
import json
import os
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from .. import office_files
from ..builders import words

on_unix = pytest.mark.skipif(sys.platform != "linux", reason="needs pipes, links and devices")
ROW = json.dumps({"text": words(9)}).encode() + b"\n"
CUT_ROW = json.dumps({"text": words(3)}) + "\n"
FIT = ("fit", "-n", 3, "--field", "text")


def sizes(cli, tmp_path, name, data, field):
    (tmp_path / name).write_bytes(data.encode())
    stats = json.loads(cli("count", name, "--field", field, "--stats", "--json").out)["stats"]
    return stats["records"], stats["total"]


@pytest.mark.parametrize(
    ("name", "data", "field"),
    [
        ("a.csv", "Reviews,,\nid,stars,reviews\n1,5,a b c\n2,4,d e\n", "reviews"),
        ("a.csv", "Reviews\n\nid;stars;reviews\n1;5;a b c\n2;4;d e\n", "reviews"),
        ("a.csv", ",stars,Reviews\n1,reviews,a b c\n2,4,d e\n", "reviews"),
        ("a.csv", 'id,"star\nrating",reviews\n1,5,a b c\n2,4,d e\n', "reviews"),
        ("a.csv", 'id,"the\nreviews"\n1,a b c\n2,d e\n', "the reviews"),
        ("a.csv", "id,reviews\r1,a b c\r2,d e\r", "reviews"),
        ("a.tsv", 'title\treviews\n"Open\ta b c\n"Yes" she said\td e\n', "reviews"),
    ],
)
def test_a_table_gives_the_clean_files_records(cli, tmp_path, name, data, field):
    assert sizes(cli, tmp_path, name, data, field) == (2, 5)


def test_a_title_is_never_taken_for_the_header(cli, tmp_path):
    (tmp_path / "a.csv").write_text("Reviews,,\nid,stars,text\n1,5,a\n2,4,b\n")
    assert "'id', 'stars', 'text'" in cli("count", "a.csv", "--field", "reviews", status=2).err


def test_quotes_that_may_join_rows_are_reported(cli, tmp_path):
    (tmp_path / "a.tsv").write_text('id\ttext\n1\t"Open\n2\tplain\n3\t12 inches is 12"\n')
    assert "line 2 has a cell that opens" in cli("count", "a.tsv", "--field", "text", status=2).err


def test_a_workbook_is_refused_as_a_data_set(cli, tmp_path):
    (tmp_path / "a.xlsx").write_bytes(office_files.workbook())
    assert "as CSV" in cli("count", "a.xlsx", "--field", "Day", status=2).err


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1251"])
def test_a_copy_keeps_its_encoding_and_line_ends(cli, tmp_path, encoding, end):
    def table(size):
        return f"имя,text{end}Юля,{words(size)}{end}Ян,a{end}".encode(encoding)

    (tmp_path / "a.csv").write_bytes(table(9))
    cli(*FIT, "a.csv", "-o", "b.csv", *["--encoding", encoding] * (encoding == "cp1251"))
    assert (tmp_path / "b.csv").read_bytes() == table(3)


@pytest.mark.parametrize(
    "layout",
    [
        '{{"n":[12345678901234567890.123,1e400,1.10,-0],"text":"{}"}}\n',
        '[\n  {{\n    "n": 1E400,\n    "text": "{}"\n  }}\n]\n',
        '{{\r\n\t"text": "{}",\r\n\t"n": 0.10\r\n}}',
    ],
)
def test_a_cut_record_keeps_its_numbers_and_layout(cli, layout):
    assert cli(*FIT, "-o", "-", stdin=layout.format(words(9)).encode()).out == layout.format(
        words(3)
    )


def test_one_indented_object_is_a_record(cli):
    data = json.dumps({"data": [{"text": "a b c"}, {"text": "d e"}]}, indent=2).encode()
    assert cli("count", "--field", "data.*.text", stdin=data).out == "5\n"


def test_a_field_may_keep_its_tail_or_be_condensed(cli):
    log = "ok\n" * 300 + "ERROR: disk full\n" + "ok\n" * 300 + "The end"
    fit, row = ("fit", "-n", 40, "--field", "text", "-o", "-"), json.dumps({"text": log}).encode()
    assert log.endswith(json.loads(cli(*fit, "--keep", "tail", stdin=row).out)["text"])
    assert "ERROR: disk full" in cli(*fit, "--format", "log", stdin=row).out


@on_unix
@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_standard_output_gets_only_the_records(cli, tmp_path, output):
    done = cli(*FIT, "-o", output, stdin=ROW)
    assert done.out == CUT_ROW
    assert "1 cut" in done.err
    assert [*tmp_path.iterdir()] == []


@on_unix
def test_a_fifo_is_written_through(cli, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as threads:
        received = threads.submit(pipe.read_text)
        cli(*FIT, "-o", "pipe", stdin=ROW)
    assert received.result() == CUT_ROW
    assert pipe.is_fifo()


@pytest.mark.parametrize("name", ["b.parquet", "b.csv.gz"])
def test_a_name_of_another_format_is_refused(cli, tmp_path, name):
    assert ".jsonl" in cli(*FIT, "-o", name, stdin=ROW, status=2).err
    assert not (tmp_path / name).exists()


def test_max_fails_if_nothing_was_counted(cli, tmp_path):
    (tmp_path / "shards").mkdir()
    (tmp_path / "shards/a.bin").write_bytes(bytes(9))
    assert "checked nothing" in cli("count", "shards", "--max", 10, status=2).err


def run_into(output, *arguments):
    command = [sys.executable, "-m", "tokenbudget", *arguments]
    return subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)


@on_unix
def test_max_fails_on_a_closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    assert run_into(writing, "count", __file__, "--max", "10").returncode == 2
    os.close(writing)


@on_unix
@pytest.mark.parametrize("command", ["chunk", "truncate"])
def test_a_full_disk_is_blamed_on_the_output(command):
    with open("/dev/full", "wb") as full:
        done = run_into(full, command, __file__, "-n", "5")
    assert (done.returncode, done.stderr) == (
        2,
        "tokenbudget: the output: No space left on device\n",
    )


@on_unix
def test_a_link_to_a_file_beside_it_counts_once(cli, tmp_path):
    (tmp_path / "b.txt").write_text("a b c")
    (tmp_path / "a.txt").symlink_to("b.txt")
    assert cli("count", ".").out.split() == ["3", "./b.txt", "3", "total"]


def test_a_tar_archive_is_named(cli, tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"), io.BytesIO())
    assert "a tar archive" in cli("count", "a.tar.gz", status=2).err


def test_progress_bars_are_condensed_as_in_python(cli, tok):
    log = "".join("".join(f"\r{at}%" for at in range(50)) + f"\rloss {n}\n" for n in range(99))
    printed = cli("condense", "-n", 60, "--format", "log", stdin=log.encode()).out
    assert printed == tok.condense(log, 60, format="log").text
    assert "loss 98" in printed


def test_errors_passes_over_a_stray_byte(cli):
    assert "offset 2" in cli("count", stdin=b"ok\xff ok", status=2).err
    assert cli("truncate", "-n", 9, "--errors", "ignore", stdin=b"ok\xff ok").out == "ok ok"
