"""Office files with the features that converters get wrong, made by the usual libraries."""

import datetime
import io

import docx
import openpyxl
import pptx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE


def saved(document, **options):
    document.save(file := io.BytesIO(), **options)
    return file.getvalue()


def word(*bodies, numbering=""):
    """Each body is the XML inside a paragraph."""
    document = docx.Document()
    spaces = nsdecls("w", "m", "w14") + ' xmlns:v="urn:schemas-microsoft-com:vml"'
    for body in bodies:
        document.element.body.insert(-1, parse_xml(f"<w:p {spaces}>{body}</w:p>"))
    if numbering:
        element = document.part.numbering_part.element
        element[:] = parse_xml(f"<w:numbering {spaces}>{numbering}</w:numbering>")
    return saved(document)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def numbered(text, style=""):
    style = style and f'<w:pStyle w:val="{style}"/>'
    number = '<w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr>'
    return f"<w:pPr>{style}{number}</w:pPr>{run(text)}"


NUMBERING = (
    '<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="1"/>'
    '<w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl></w:abstractNum>'
    '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
)
EQUATION = "<m:oMath><m:f><m:num><m:r><m:t>a</m:t></m:r></m:num><m:den><m:r><m:t>b</m:t></m:r></m:den></m:f></m:oMath>"  # noqa: E501
TEXT_BOX = (
    "<w:r><w:pict><v:shape><v:textbox><w:txbxContent>"
    f"<w:p>{run('Boxed note')}</w:p></w:txbxContent></v:textbox></v:shape></w:pict></w:r>"
)
TICKED_BOX = (
    '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:checked/></w:checkBox>'
    "</w:ffData></w:fldChar></w:r><w:r><w:instrText>FORMCHECKBOX</w:instrText></w:r>"
    f'<w:r><w:fldChar w:fldCharType="end"/></w:r>{run("Insured")}'
)


def word_table(*, is_nested):
    document = docx.Document()
    table = document.add_table(3, 3)
    for cell, text in zip(table._cells, "Port Day Fare Oban Mon 12 . Tue 14".split(), strict=True):
        cell.text = text.strip(".")
    if is_nested:
        for cell, text in zip(table.cell(1, 1).add_table(1, 2)._cells, ("am", "pm"), strict=True):
            cell.text = text
    else:
        table.cell(1, 0).merge(table.cell(2, 0))
    return saved(document)


def slides():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Fares", "Adults\nChildren 10"
    power = slide.placeholders[1].text_frame.paragraphs[1].add_run()
    power.text = "6"
    power._r.get_or_add_rPr().set("baseline", "30000")
    slide.notes_slide.notes_text_frame.text = "Mention dogs."
    chart = CategoryChartData()
    chart.categories = ["Oban", "Mull"]
    chart.add_series("Cars", (412, 97))
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9999, 9999, chart)
    return saved(deck)


def deck():
    """Five slides: titled, untitled, hidden, blank and titled."""
    made = pptx.Presentation(io.BytesIO(slides()))
    untitled, hidden, _, last = (made.slides.add_slide(made.slide_layouts[n]) for n in (6, 1, 6, 1))
    untitled.shapes.add_textbox(0, 0, 999_999, 999_999).text = "Untitled"
    hidden.shapes.title.text, last.shapes.title.text = "Withdrawn", "Last"
    hidden._element.set("show", "0")
    return saved(made)


def workbook():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Day", "Share", "Tax", "Code"])
    sheet.append([datetime.date(2026, 3, 1), 0.07, 15, 501, None, "Check this"])
    sheet.append([datetime.date(2026, 3, 2), 0.08, 16, 502])
    sheet.append(["Sum", "=B2+B3"])
    for column, format in {"B": "0%", "C": '0"%"', "D": "00000"}.items():
        for cell in sheet[column]:
            cell.number_format = format
    book.create_sheet("Old").append(["Withdrawn", 1])
    book["Old"].sheet_state = "hidden"
    return saved(book)
