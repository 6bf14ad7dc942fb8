"""Files as people save them."""

import io
import tracemalloc
import zipfile

import pytest

from tokenbudget import TokenBudgetError
from tokenbudget._io import files

from .. import texts, zoo
from ..builders import SAVED, count


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("block", [4, 7, 65536])
def test_every_form_gives_the_clean_count(tmp_path, monkeypatch, form, block):
    monkeypatch.setattr(files, "BLOCK_BYTES", block)
    (path := tmp_path / "file").write_bytes(SAVED[form])
    tok = zoo.subject("cl100k_base", "auto", 5)
    assert tok.count_file(path) == tok.count_file(str(path)) == count(texts.SAMPLE)
    assert tok.count_file(io.BytesIO(SAVED[form]), 99) == 100


def test_open_files_stay_open_and_options_are_opens(tok, tmp_path):
    text = "é\r\n \r\nb\r"
    (path := tmp_path / "file").write_bytes(text.encode("latin-1"))
    assert tok.count_file(path, encoding="latin-1", newline="") == count(text)
    with open(path, encoding="latin-1") as file:
        assert tok.count_file(file) == count("é\n \nb\n")
        assert not file.closed
    assert tok.count_file(io.StringIO("")) == tok.count_file(io.BytesIO(b"")) == 0
    assert tok.count_file(io.BytesIO(b"a\0b"), encoding="utf-8") == count("a\0b")


@pytest.mark.parametrize("data", [SAVED["gzip"][:-9], b"\x1f\x8b" + b"x" * 50, b"not zipped"])
def test_a_broken_archive_is_named(tok, tmp_path, data):
    (path := tmp_path / "notes.gz").write_bytes(data)
    with pytest.raises(ValueError, match=r"notes\.gz: broken gzip"):
        tok.count_file(path)


@pytest.mark.parametrize("kind", ["xz", "bzip2", "zstd"])
def test_every_kind_of_archive_is_named_when_cut_short(tok, kind):
    with pytest.raises(ValueError, match=f"broken {kind} archive"):
        tok.count_file(io.BytesIO(SAVED[kind][:-9]))


def test_text_that_starts_like_an_archive_is_text(tok):
    assert tok.count_file(io.BytesIO(b"BZh9 is bzip2's mark")) == count("BZh9 is bzip2's mark")


def test_binary_files_are_refused_by_name(tok, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as document:
        document.writestr("word/document.xml", "<p>text</p>")
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.4\n1 0 obj")
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    for name, kind in {"a.docx": "DOCX", "a.pdf": "PDF", "a.png": "an image"}.items():
        with pytest.raises(TokenBudgetError, match=f"{name}: binary file .*{kind}"):
            tok.count_file(tmp_path / name)
        text = (tmp_path / name).read_text(encoding="latin-1")
        assert tok.count_file(tmp_path / name, encoding="latin-1") == count(text)


def test_a_ceiling_stops_the_reading(tok):
    file = io.BytesIO(texts.PROSE.encode() * 10)
    assert tok.count_file(file, 100) == 101
    assert file.tell() == files.BLOCK_BYTES


def test_a_file_is_never_held_whole(tmp_path):
    (path := tmp_path / "large").write_text(texts.PROSE * 100, encoding="utf-8")
    tok, recorder = zoo.recorded()
    tok._meter.segment_chars = 20_000
    tracemalloc.start()
    tok.count_file(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert max(recorder.sizes) < 40_000
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize("block", [4, 65536])
@pytest.mark.parametrize("lead", [0, 70_000])
def test_other_bytes_are_an_error_with_their_offset(tok, monkeypatch, block, lead):
    monkeypatch.setattr(files, "BLOCK_BYTES", block)
    data = b" " * lead + "Fare: цена".encode("cp1251")
    with pytest.raises(ValueError, match=f"not valid utf-8 at byte offset {lead + 6}.*--encoding"):
        tok.count_file(io.BytesIO(data))
    assert tok.count_file(io.BytesIO(data), encoding="cp1251") == count(data.decode("cp1251"))
    assert tok.count_file(io.BytesIO(data), errors="replace") == count(
        data.decode(errors="replace")
    )


def test_utf16_with_no_bom_is_an_error(tok):
    data = "The ferry leaves at six.".encode("utf-16-le")
    assert tok.count_file(io.BytesIO(data), encoding="utf-16-le") == 6
    with pytest.raises(ValueError, match=r"byte offset 1\b.*--encoding"):
        tok.count_file(io.BytesIO(data))


@pytest.mark.parametrize("size", [1, 2, 3, 99])
def test_lines_end_wherever_the_pieces_do(size):
    text = "a\r\nb\rc\n\n\u2028d\r\r\ne"
    pieces = (text[at : at + size] for at in range(0, len(text), size))
    assert [*files.lines(pieces)] == ["a\r\n", "b\r", "c\n", "\n", "\u2028d\r", "\r\n", "e"]
