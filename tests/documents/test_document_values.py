"""No value changes, and nothing is lost in silence, when a document is read.

LibreOffice saved the files in `saved_by_libreoffice` from `invoice()` and `office.deck()`.
"""

import io
import subprocess
import sys
from email.message import EmailMessage
from pathlib import Path

import docx
import pypdf
import pytest
import xlwt
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pypdf import generic

from benchmarks.documents import pdf_of
from tokenbudget import InputTooLargeError
from tokenbudget.documents import read_document

from .. import office_files as office
from ..office_files import run, saved

SAVED = Path(__file__).parent / "saved_by_libreoffice"


def text_of(data, name=None):
    file = io.BytesIO(data.encode() if isinstance(data, str) else data)
    if name:
        file.name = name
    return read_document(file)


def symbol(font, code):
    return f'<w:sym w:font="{font}" w:char="{code}"/>'


RUBY = f"<w:ruby><w:rt>{run('かん')}</w:rt><w:rubyBase>{run('漢')}</w:rubyBase></w:ruby>"
# Each child of a run in ECMA-376, but for the drawings, fields and notes that have tests of their
# own. Dates and page numbers are worked out when a page is shown.
RUN_CHILDREN = {
    "<w:noBreakHyphen/>": "1\u20112",
    "<w:softHyphen/>": "12",
    symbol("Symbol", "F06D"): "1µ2",
    symbol("Symbol", "F02D"): "1−2",
    symbol("Symbol", "00B3"): "1≥2",
    symbol("Wingdings", "F0FE"): "1☑2",
    symbol("Wingdings", "F0A8"): "1☐2",
    symbol("Wingdings 2", "F052"): "1☑2",
    symbol("Wingdings", "F021"): "1\ufffd2",
    symbol("MS Gothic", "2612"): "1☒2",
    RUBY: "1漢(かん)2",
    "<w:tab/>": "1 2",
    '<w:ptab w:alignment="right" w:leader="none" w:relativeTo="margin"/>': "1 2",
    "<w:br/>": "1 2",
    "<w:cr/>": "1 2",
    "<w:delText>9</w:delText>": "12",
    "<w:delInstrText>DATE</w:delInstrText>": "12",
    "<w:instrText>DATE</w:instrText>": "12",
    **dict.fromkeys(
        (
            f"<w:{name}/>"
            for name in "annotationRef continuationSeparator dayLong dayShort endnoteRef "
            "footnoteRef lastRenderedPageBreak monthLong monthShort pgNum separator yearLong "
            "yearShort".split()
        ),
        "12",
    ),
}


@pytest.mark.parametrize("child", RUN_CHILDREN, ids=lambda child: child[3:40])
def test_each_child_of_a_run_reads_as_it_is_shown(child):
    text = text_of(office.word(f"<w:r><w:t>1</w:t>{child}<w:t>2</w:t></w:r>"))
    assert " ".join(text.replace("\\\n", " ").split()) == RUN_CHILDREN[child]


def with_greek_style():
    document = docx.Document()
    document.styles.add_style("Greek", docx.enum.style.WD_STYLE_TYPE.CHARACTER).font.name = "Symbol"
    paragraph = document.add_paragraph("50 ")
    paragraph.add_run("m", "Greek")
    paragraph.add_run("g")
    return saved(document)


def old_workbook(font, runs):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Doses")
    sheet.write_rich_text(0, 0, [runs[0], (runs[1], xlwt.easyfont(font)), *runs[2:]])
    sheet.write(0, 1, "106")
    sheet.write(1, 0, 0.07, xlwt.easyxf(num_format_str="0%"))
    (hidden := book.add_sheet("Old")).write(0, 0, "Withdrawn")
    hidden.visibility = 1
    return saved(book)


@pytest.mark.parametrize(
    "data",
    [
        office.word(run("50 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g")),
        office.word(run("50 \uf06dg")),
        with_greek_style(),
        old_workbook("name Symbol", ["50 ", "m", "g"]),
        '<html>50 <font face="Symbol">m</font>g',
        "<html>50 <span style='font-family:Symbol'>m</span>g",
    ],
    ids=["font", "private", "style", "xls", "html font", "html style"],
)
def test_a_letter_in_the_symbol_font(data):
    assert "50 µg" in text_of(data)


def test_a_power_in_an_old_workbook():
    text = text_of(old_workbook("escapement superscript", ["10", "6"]))
    assert text == "| 10⁶ | 106 |\n| --- | --- |\n| 7% |  |\n"


def invoice():
    up, box = '<w:vertAlign w:val="superscript"/>', '<v:shape style="width:99pt;height:50pt">'
    dose = run(10) + run(6, up) + run(" in 1") + "<w:r><w:noBreakHyphen/></w:r>" + run("2 ")
    dose += f"<w:r>{symbol('Symbol', 'F06D')}</w:r>" + run("l")
    document = docx.Document(
        io.BytesIO(office.word(dose, office.TEXT_BOX.replace("<v:shape>", box)))
    )
    document.sections[0].header.paragraphs[0].text = "Invoice 4711"
    document.sections[0].footer.paragraphs[0].text = "VAT 0815"
    document.sections[0].first_page_header.paragraphs[0].text = "Never shown"
    again = document.add_section().header
    again.is_linked_to_previous, again.paragraphs[0].text = False, "Invoice 4711"
    document.add_paragraph("Thank you.")
    return saved(document)


@pytest.mark.parametrize("kind", ["docx", "doc"])
def test_a_word_file_with_headers_a_text_box_and_symbols(kind):
    text = text_of(invoice()) if kind == "docx" else read_document(SAVED / "invoice.doc.gz")
    lines = [line.lstrip("# ") for line in text.splitlines() if line]
    assert lines == ["Invoice 4711", "10⁶ in 1\u20112 µl", "Boxed note", "Thank you.", "VAT 0815"]


def with_embedded(data, name):
    document = docx.Document(io.BytesIO(office.word(run("Before"), run("After"))))
    part = Part(PackURI(f"/word/{name}"), "text/html", data, document.part.package)
    id = document.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.A_F_CHUNK)
    document.element.body.insert(1, parse_xml(f'<w:altChunk {nsdecls("w", "r")} r:id="{id}"/>'))
    return saved(document)


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"<p>Fare: 12</p>", "a.html"),
        (rb"{\rtf1 Fare: 12}", "a.rtf"),
        (office.word(run("Fare: 12")), "a.docx"),
    ],
    ids=["html", "rtf", "docx"],
)
def test_a_file_that_is_embedded_in_a_word_file(data, name):
    assert text_of(with_embedded(data, name)) == "Before\n\nFare: 12\n\nAfter\n"


def test_a_document_of_only_pictures_says_so():
    document = docx.Document()
    assert text_of(saved(document)) == ""
    document.add_picture(io.BytesIO(saved(Image.new("RGB", (9, 9)), format="PNG")))
    with pytest.raises(ValueError, match="only pictures"):
        text_of(saved(document))


@pytest.mark.parametrize("kind", ["pptx", "ppt", "odp"])
def test_each_slide_that_is_shown_is_a_page(kind):
    text = text_of(office.deck()) if kind == "pptx" else read_document(SAVED / f"deck.{kind}.gz")
    first, *others = text.split("\f")
    assert "- Children 10⁶" in first
    assert [page.strip() for page in others] == ["Untitled", "", "## Last"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<input type=checkbox checked>Car <input type=RADIO>Dog", "☒ Car ☐ Dog"),
        ("<select><option>Oban<option selected>Mull</select>", "Oban ☒ Mull"),
        ("<p><span style='display: none'>0007</span>7", "7"),
        ("<style>.a, span.key {display:none}</style><p><span class=key>0007</span>7", "7"),
        ("<style>@media print {.a {color: red} .b {display:none}}</style><span class=b>7", "7"),
        ("<style>.tab {display:none}</style><div class=tab>7</div>", "7"),
        ("<p><span style='text-decoration:line-through'>12</span> 9", "~~12~~ 9"),
        ("<style>.was{text-decoration:line-through}</style><p><i class=was>12</i> 9", "~~*12*~~ 9"),
    ],
)
def test_html_reads_as_a_browser_shows_it(body, expected):
    assert " ".join(text_of(f"<html>{body}").split()) == expected


@pytest.mark.parametrize("body", ["<p>a</p>" * 1_100_000, "a" * 51_000_000], ids=["tags", "text"])
def test_a_huge_page_is_refused(body):
    with pytest.raises(InputTooLargeError, match="over the limit"):
        text_of(f"<html>{body}")


@pytest.mark.parametrize("name", ["a.eml", "export.doc", None])
def test_mail(name):
    mail = EmailMessage()
    mail["From"], mail["Date"] = "a@example.com", "Tue, 01 Dec 2026 09:00:00 +0000"
    mail["Subject"] = "Fähre"
    mail.set_content("See the page.")
    mail.add_alternative("<p>Fare: 12 € for 10<sup>3</sup> m</p>", "html", charset="cp1252")
    mail.add_attachment(bytes(99_999), "application", "pdf", filename="ticket.pdf")
    assert text_of(bytes(mail), name) == (
        "From: a@example.com\nDate: Tue, 01 Dec 2026 09:00:00 +0000\nSubject: Fähre\n\n"
        "Fare: 12 € for 10³ m\n\n(Attachment: ticket.pdf)\n"
    )


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.xlsx", "a.epub"])
def test_an_empty_file_is_damaged(name):
    with pytest.raises(ValueError, match=r"damaged \(it is empty"):
        text_of(b"", name)


def test_half_of_an_rtf_file_is_damaged():
    with pytest.raises(ValueError, match=r"damaged \(it is cut short"):
        text_of(r"{\rtf1\ansi {\b Fares} are \} {\i high}")


def form_with(field, **more):
    form = pypdf.PdfWriter(io.BytesIO(pdf_of([["Booking"]])))
    added = form.add_annotation(
        0, pdf_object(field | {"/Subtype": "/Widget", "/Rect": [9, 9, 99, 29]})
    )
    entries = {"/Fields": [added.indirect_reference]} | {f"/{k}": v for k, v in more.items()}
    form.root_object[generic.NameObject("/AcroForm")] = pdf_object(entries)
    form.write(file := io.BytesIO())
    return file.getvalue()


def pdf_object(value):
    if isinstance(value, dict):
        return generic.DictionaryObject({pdf_object(k): pdf_object(v) for k, v in value.items()})
    if isinstance(value, list):
        return generic.ArrayObject(map(pdf_object, value))
    if isinstance(value, str):
        return (generic.NameObject if value[0] == "/" else generic.TextStringObject)(value)
    return generic.NumberObject(value) if isinstance(value, int) else value


CHOICE = {"/FT": "/Ch", "/T": "Port", "/V": "2", "/Opt": [["1", "Oban"], ["2", "Mull"]]}


def test_a_choice_in_a_form_reads_as_its_label():
    assert text_of(form_with(CHOICE)) == "Booking\nPort: Mull"


def test_an_xfa_form_prints_no_advice(tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(form_with(CHOICE, XFA=["template"]))
    program = "import sys, tokenbudget.documents as d; print(d.read_document(sys.argv[1]))"
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("Booking\nPort: Mull\n", "")


def test_a_page_whose_stream_is_corrupt_is_marked():
    data = pdf_of([["One"], ["Two"], [], ["Four"]])
    start = data.index(b"stream\n", data.index(b"endstream\n") + 10) + len(b"stream\n")
    text = text_of(data[:start] + b"\xff" * 8 + data[start + 8 :])
    pages = [page.strip() for page in text.split("\f")]
    assert pages == ["One", "[This page is damaged, and can't be read]", "", "Four"]


def test_a_chunk_knows_its_last_page(tok):
    chunks = tok.chunk("\fOne two.\n\fThree.\n\fFour five six seven.\n\f", 9, format="text")
    assert [(chunk.page, chunk.last_page) for chunk in chunks] == [(2, 3), (4, 4)]


@pytest.mark.parametrize("end", ["", "\n"])
def test_context_never_splits_a_paragraph_that_fits(tok, end):
    paragraphs = ["The ferry leaves the north pier at nine", "It calls at Mull and then at Iona"]
    text = "# The summer timetable of the ferries\n\nHello.\n\n## Oban\n\n" + "\n\n".join(
        paragraphs
    )
    for budget in range(26, 45):
        chunks = [*tok.chunk(text + end, budget, format="markdown", context=True)]
        assert all(any(each in chunk.text for chunk in chunks) for each in paragraphs), budget
        assert max(chunk.tokens for chunk in chunks) <= budget


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_lines_of_a_plain_mail_stay_apart(end):
    mail = end.join(["Subject: Ferry", "", "\x1b[32mAt 9.\x1b[0m", "12 seats."])
    assert text_of(mail, "a.eml") == "Subject: Ferry\n\nAt 9.\n12 seats.\n"
