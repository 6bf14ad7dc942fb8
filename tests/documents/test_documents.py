"""Documents, as the libraries that people use write them."""

import gzip
import io
import json
import re
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor

import docx
import pypdf
import pytest
from fpdf import FPDF
from PIL import Image
from pypdf.generic import DictionaryObject, NameObject, RectangleObject, TextStringObject

from benchmarks.documents import pdf_of
from tokenbudget import BinaryFileError, InputTooLargeError
from tokenbudget.documents import _html, read_document

from .. import office_files as office
from ..office_files import run, saved

PAGES = [[f"Page {n}, line {line} of the ferry guide." for line in range(40)] for n in range(30)]
PDF = pdf_of(PAGES)
PAGE = """<!doctype html><html><head><meta charset="{}"><style>p {{ color: red }}</style></head>
<body><script>track()</script><h1>時刻表</h1><ul><li>One <a href="/a">link</a></li></ul>
<img alt="A map" src="data:image/png;base64,AAAA"><table><tr><td>Ferry</td><td>At</td></tr>
<tr><td>a|b</td><td>6:40</td></tr></table></body></html>"""


def test_a_pdf_from_a_path_an_archive_and_threads(tok, tmp_path):
    (path := tmp_path / "guide.pdf").write_bytes(PDF)
    text = read_document(path)
    assert [page.split("\n")[:40] for page in text.split("\f")] == PAGES
    files = [io.BytesIO(data) for data in (PDF, gzip.compress(PDF)) * 6]
    with ThreadPoolExecutor(6) as threads:
        assert {*threads.map(read_document, files)} == {text}
    assert tok.count_file(path, extract=True) == tok.count(text)
    with pytest.raises(BinaryFileError, match="extract=True"):
        tok.count_file(path)


def test_a_ceiling_stops_the_reading(tok, monkeypatch):
    from tokenbudget.documents import _pdf as pdf

    read, text = [], pdf._Pdf.text
    monkeypatch.setattr(pdf._Pdf, "text", lambda self, n: read.append(n) or text(self, n))
    assert tok.count_file(io.BytesIO(PDF), 100, extract=True) == 101
    assert len(read) < 3


@pytest.mark.parametrize("encoding", ["utf-8", "shift_jis", "utf-16"])
def test_html(encoding):
    assert read_document(io.BytesIO(PAGE.format(encoding).encode(encoding))) == (
        "# 時刻表\n\n- One link\n\n(Image: A map)\n\n"
        "| Ferry | At |\n| --- | --- |\n| a\\|b | 6:40 |\n"
    )


def text_of(data):
    return read_document(io.BytesIO(data.encode() if isinstance(data, str) else data))


def html(body):
    return text_of(f"<!doctype html><html><body>{body}</body></html>")


HEADER = "| Port | Day | Fare |\n| --- | --- | --- |\n"
HTML_HEADER = "<table><tr><th>Port<th>Day<th>Fare"


def test_a_cell_that_spans_two_rows():
    expected = HEADER + "| Oban | Mon | 12 |\n|  | Tue | 14 |\n"
    assert text_of(office.word_table(is_nested=False)) == expected
    assert (
        html(HTML_HEADER + "<tr><td rowspan=2>Oban<td>Mon<td>12<tr><td>Tue<td>14</table>")
        == expected
    )


def test_a_table_inside_a_cell():
    expected = HEADER + "| Oban | Mon<br>am / pm | 12 |\n|  | Tue | 14 |\n"
    assert text_of(office.word_table(is_nested=True)) == expected
    inner = "<table><tr><td>am<td>pm</table>"
    assert (
        html(f"{HTML_HEADER}<tr><td>Oban<td>Mon{inner}<td>12<tr><td><td>Tue<td>14</table>")
        == expected
    )


def archive_of(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return file.getvalue()


UP, DOWN = (f'<w:vertAlign w:val="{way}script"/>' for way in ("super", "sub"))
ODF = "urn:oasis:names:tc:opendocument:xmlns"
ODT = f"""<office:document-content xmlns:office="{ODF}:office:1.0" xmlns:style="{ODF}:style:1.0"
xmlns:text="{ODF}:text:1.0"><office:automatic-styles>
<style:style style:name="U"><style:text-properties style:text-position="super 58%"/></style:style>
<style:style style:name="D"><style:text-properties style:text-position="-33% 58%"/></style:style>
</office:automatic-styles><office:body><office:text><text:p>10<text:span text:style-name="U"
>6</text:span> H<text:span text:style-name="D">2</text:span>O 2<text:span text:style-name="U"
>n</text:span></text:p></office:text></office:body></office:document-content>"""
POWERS = {
    "html": "<html>10<sup>6</sup> H<sub>2</sub>O 2<sup><i>n</i></sup>",
    "docx": office.word(
        run(10) + run(6, UP) + run(" H") + run(2, DOWN) + run("O 2") + run("n", UP)
    ),
    "rtf": r"{\rtf1\ansi 10{\super 6} H\sub 2\nosupersub O 2{\super\fs20 n}\par}",
    "odt": archive_of({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": ODT}),
}


@pytest.mark.parametrize("kind", POWERS)
def test_powers_and_subscripts(kind):
    assert text_of(POWERS[kind]) == "10⁶ H₂O 2^(n)\n"


CSS = ".up {vertical-align: super} .down{position: relative; top: 0.11em}"
SPANS = '<p>10<span class="a up">6</span> H<span class="down">2</span>O</p>'
MOVED = {
    "docx": office.word(
        run(10)
        + run(6, '<w:position w:val="8"/>')
        + run(" H")
        + run(2, '<w:position w:val="-2"/>')
        + run("O", '<w:position w:val="4"/>')
    ),
    "rtf": r"{\rtf1\ansi 10{\up8\fs19 6} H{\dn2 2}{\up4 O}\par}",
    "class": f"<html><style>{CSS}</style>{SPANS}",
    "style": '<html>10<span style="vertical-align:super">6</span> '
    'H<span style="vertical-align: sub">2</span>O',
    "epub": archive_of(
        _html._EPUB | {"page.xhtml": f"<html><body>{SPANS}</body></html>", "a.css": CSS}
    ),
}


@pytest.mark.parametrize("kind", MOVED)
def test_a_power_that_is_moved_by_a_distance_or_a_style_sheet(kind):
    assert text_of(MOVED[kind]) == "10⁶ H₂O\n"


def test_a_power_in_a_pdf():
    pdf = FPDF()
    pdf.set_font("helvetica", size=12)
    pdf.add_page()
    pdf.write_html(
        "<p>In 2026-03, 106 is not 10<sup>6</sup>, 2<sup>32</sup> or 10<sup>-3</sup>.</p>"
    )
    with pdf.rotation(90, 50, 200):
        pdf.text(50, 200, "1250")
    assert "".join(text_of(bytes(pdf.output())).split()) == "In2026-03,106isnot10⁶,2³²or10⁻³.1250"


def test_a_hidden_sheet_of_an_opendocument_workbook_is_left_out():
    def sheet(name):
        cell = f"<table:table-cell><text:p>{name} fares</text:p></table:table-cell>"
        row = f"<table:table-row>{cell}</table:table-row>"
        return f'<table:table table:name="{name}" table:style-name="{name}">{row}</table:table>'

    spaces = " ".join(
        f'xmlns:{each}="{ODF}:{each}:1.0"' for each in ("office", "style", "text", "table")
    )
    content = f"""<office:document-content {spaces}><office:automatic-styles>
    <style:style style:name="Old"><style:table-properties table:display="false"/></style:style>
    </office:automatic-styles><office:body><office:spreadsheet>{sheet("New")}{sheet("Old")}
    </office:spreadsheet></office:body></office:document-content>"""
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    text = text_of(archive_of({"mimetype": kind, "content.xml": content}))
    assert "New fares" in text
    assert "Old" not in text


def test_a_word_file_keeps_equations_boxes_and_numbers():
    items = office.numbered("a"), office.numbered("b"), run("Pause"), office.numbered("c")
    others = office.EQUATION, office.TEXT_BOX, office.TICKED_BOX
    assert text_of(office.word(*others, *items, numbering=office.NUMBERING)) == (
        "$\\frac{a}{b}$\n\nBoxed note\n\n☒Insured\n\n1. a\n2. b\n\nPause\n\n3. c\n"
    )
    headings = (office.numbered(title, "Heading1") for title in ("Scope", "Terms"))
    assert (
        text_of(office.word(*headings, numbering=office.NUMBERING)) == "# 1. Scope\n\n# 2. Terms\n"
    )


@pytest.mark.parametrize("kind", ["presentation", "slideshow"])
def test_slides_keep_their_charts_and_notes(kind):
    with zipfile.ZipFile(io.BytesIO(office.slides())) as deck:
        parts = {name: deck.read(name) for name in deck.namelist()}
    types = parts["[Content_Types].xml"].replace(b"presentation.main", f"{kind}.main".encode())
    assert text_of(archive_of(parts | {"[Content_Types].xml": types})) == (
        "## Fares\n\n- Adults\n- Children 10⁶\n\n"
        "|  | Cars |\n| --- | --- |\n| Oban | 412 |\n| Mull | 97 |\n\n> Mention dogs.\n"
    )


def test_a_workbook_is_read_as_its_sheets_show_it():
    assert text_of(office.workbook()).splitlines() == [
        "| Day | Share | Tax | Code |  |  |",
        "| --- | --- | --- | --- | --- | --- |",
        "| 2026-03-01 | 7% | 15% | 00501 |  | Check this |",
        "| 2026-03-02 | 8% | 16% | 00502 |  |  |",
        "| Sum | =B2+B3 |  |  |  |  |",
    ]


def test_a_filled_form_gives_its_values():
    form = pypdf.PdfWriter(io.BytesIO(pdf_of([["Booking"]])))
    kinds = {"/Type": "/Annot", "/Subtype": "/Widget", "/FT": "/Tx"}
    field = {key: NameObject(name) for key, name in kinds.items()} | {
        "/T": TextStringObject("Surname"),
        "/V": TextStringObject("Müller"),
        "/Rect": RectangleObject((9, 9, 99, 29)),
    }
    added = form.add_annotation(0, DictionaryObject({NameObject(k): v for k, v in field.items()}))
    fields = pypdf.generic.ArrayObject([added.indirect_reference])
    form.root_object[NameObject("/AcroForm")] = DictionaryObject({NameObject("/Fields"): fields})
    form.write(file := io.BytesIO())
    assert text_of(file.getvalue()) == "Booking\nSurname: Müller"


def test_a_broken_word_keeps_a_hyphen_that_it_has_elsewhere():
    pages = [["It is frost-", "hardy in the time-", "table."], ["All are frost-hardy.\x07"]]
    assert text_of(pdf_of(pages)) == "It is frost-hardy in the timetable.\n\fAll are frost-hardy."


def test_a_pdf_may_start_with_a_blank_line():
    assert text_of(b"\r\n" + pdf_of([["Fares"]])) == "Fares"
    assert text_of("A PDF starts with %PDF-1.7\n") == "A PDF starts with %PDF-1.7\n"


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [("Shift_JIS", "cp932", "時刻表①"), ("ISO-8859-1", "cp1252", "“Café”")],
)
def test_a_label_is_read_as_a_browser_reads_it(label, codec, text):
    assert text_of(f"<html><meta charset={label}><p>{text}".encode(codec)) == f"{text}\n"


@pytest.mark.parametrize("tag", ["font", "b", "div", "span"])
def test_hundreds_of_unclosed_tags(tag):
    text = html("".join(f"<{tag}>w{n} " for n in range(400)))
    assert text.replace("*", "").split() == [f"w{n}" for n in range(400)]


@pytest.mark.parametrize(
    "body",
    [
        "<dl><dt>one<dd>two</dl><details><summary>three</summary></details>",
        "<div>one</div><div>two</div><nav>three</nav>",
        "<div>one<div><p>two</p></div>three</div>",
        "<span><div>one</div></span><b><p>two</p></b><my-box>three</my-box>",
        "<ul>one<li>two</li><ul><li>three</ul></ul>",
        "<ol><div><li>one<li>two</div>three</ol>",
        "<table>one<form><tr><b>two</b><td>three</td></tr></form></table>",
        "<p {% x %}>one</body></html> <label>two<input value=three></label>",
    ],
)
def test_no_words_are_lost_or_joined_in_sloppy_html(body):
    assert re.findall("[a-z]+", html(body)) == ["one", "two", "three"]


def test_a_long_list_keeps_its_numbers():
    assert html("<ol start=3>" + "<li>x" * 10_000).splitlines()[-1] == "10002. x"


def test_an_outlook_message_is_named():
    data = (
        b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
        + bytes(600)
        + "__substg1.0_0037001F".encode("utf-16-le")
    )
    with pytest.raises(ValueError, match="Outlook message"):
        text_of(data)


def test_no_file_is_sent_anywhere(monkeypatch):
    """anydoc can upload a scanned PDF. Its own call shows that the trap here would catch that."""
    import anydoc

    from tokenbudget.documents import _office

    attempts = []

    def refuse(*address, **_):
        attempts.append(address)
        raise OSError("no network in this test")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setenv("FIRECRAWL_API_URL", "http://127.0.0.1:9")
    scanned = saved(Image.new("RGB", (99, 99)), format="PDF")
    assert all(map(text_of, [*POWERS.values(), office.slides(), office.workbook()]))
    with pytest.raises(ValueError, match="scanned"):
        text_of(scanned)
    with pytest.raises(anydoc.NeedsOcrError):
        _office.converted(scanned)
    assert attempts == []
    with pytest.raises(anydoc.HostedError):
        anydoc.to_markdown_bytes(scanned, ocr="hosted")
    assert attempts


OUTPUTS = [{"text": ["1\n"]}, {"data": {"image/png": "A" * 99_999, "text/plain": "<Figure>"}}]
CELLS = [
    {"cell_type": "markdown", "source": ["# Plot"]},
    {"cell_type": "code", "source": ["print(1)"], "outputs": OUTPUTS},
]
NOTEBOOK = json.dumps({"cells": CELLS, "metadata": {"language_info": {"name": "python"}}}).encode()


def test_a_notebook_and_plain_text():
    expected = "# Plot\n\n```python\nprint(1)\n```\n\n```output\n1\n```\n\n[Image]\n\n"
    assert read_document(io.BytesIO(NOTEBOOK)) == expected
    assert read_document(io.BytesIO(b"<b>Just</b> text")) == "<b>Just</b> text"


def bomb():
    with (
        zipfile.ZipFile(
            file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive,
        archive.open("word/document.xml", "w") as entry,
    ):
        for _ in range(101):
            entry.write(bytes(10_000_000))
    return file.getvalue()


def test_what_cannot_be_read_says_why():
    locked = pypdf.PdfWriter(io.BytesIO(PDF))
    locked.encrypt("secret")
    locked.write(encrypted := io.BytesIO())
    scanned = saved(Image.new("RGB", (99, 99)), format="PDF")
    for data, why in [
        (encrypted.getvalue(), "encrypted"),
        (scanned, "scanned"),
        (PDF[:9], "damaged"),
        (saved(docx.Document())[:999], "damaged"),
        (NOTEBOOK[:99], "damaged"),
    ]:
        with pytest.raises(ValueError, match=why):
            read_document(io.BytesIO(data))
    with pytest.raises(InputTooLargeError, match="1 GB"):
        read_document(io.BytesIO(bomb()))


def test_a_folder(cli, tmp_path, tok):
    (folder := tmp_path / "docs").mkdir()
    for name, data in {"a.pdf": PDF, "b.ipynb": NOTEBOOK, "c.pdf": PDF[:9]}.items():
        (folder / name).write_bytes(data)
    plain = json.loads(cli("count", "docs", "--json").out)
    assert [each["file"] for each in plain["skipped"]] == ["docs/a.pdf", "docs/c.pdf"]
    assert "PDF" in plain["skipped"][0]["reason"]
    assert plain["total"] > 9999
    read = json.loads(cli("count", "docs", "--json", "--extract", status=2).out)["files"]
    tokens = tok.count(read_document(folder / "a.pdf"))
    assert [each["tokens"] for each in read] == [
        tokens,
        tok.count(read_document(folder / "b.ipynb")),
        None,
    ]
    assert int(cli("count", stdin=PDF).out) == tokens
    assert cli("truncate", "docs/a.pdf", "-n", 9, "--keep", "tail").out.endswith("ferry guide.")


def test_without_the_extra_estimates_work_and_reading_names_it(python, tmp_path):
    (tmp_path / "a.pdf").write_bytes(PDF)
    program = """
        import base64, sys, tokenbudget as tb
        sys.modules["pypdfium2"] = None
        data = base64.b64encode(open("a.pdf", "rb").read()).decode()
        part = {"type": "file", "file": {"file_data": data}}
        messages = [{"role": "user", "content": [part]}]
        print(tb.count_request({"model": "gpt-4o", "messages": messages}).tokens > 15_000)
        try:
            tb.get_tokenizer().count_file("a.pdf", extract=True)
        except ImportError as error:
            print('pip install ".[documents]"' in str(error))
    """
    assert python(program).split() == ["True", "True"]
