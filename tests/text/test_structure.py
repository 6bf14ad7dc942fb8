"""Chunks with a `format`, judged by Python's, YAML's and Markdown's own parsers."""

import copy
import pickle
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import structure as judge
from tokenbudget import Chunk
from tokenbudget._text.chunking import FORMATS

from .. import texts, zoo
from ..builders import check

count = judge.count
GUIDE = """---
title: Ferries
---
# Guide

Welcome aboard.

## Install

```sh
# Not a heading

pip install ferry
```

### On *Linux* ###

> # Nor is this
> one.

Timetable
---------

| From | To |
|---|---|
| Oban | Mull |
"""


def splits(text, chunks, spans, limit):
    units = judge.units_that_fit(text, spans, limit)
    assert units
    return judge.split_units(units, [(chunk.start, chunk.text) for chunk in chunks])


MARKUP = ["# ", "\n## A\n", "\n```\n", "\n- ", "\n> ", "\n|a|\n|-|\n", "\n---\n", "\n    ", "\n"]
CODE = ["\n@a", "\nif a:\n  ", '"""', "`", "/*", "\n}", "\n# a", " {\n\t"]
documents = st.lists(st.one_of(texts.anything, *[st.sampled_from(MARKUP + CODE)] * 2), max_size=12)


@pytest.mark.parametrize("name", ["cl100k_base", zoo.BERT, "llama2"])
@pytest.mark.parametrize("format", FORMATS)
@given(text=documents.map("".join), limit=st.integers(8, 30), overlap=st.integers(0, 7))
def test_chunks_fit_and_cover(name, format, text, limit, overlap):
    tok = zoo.subject(name, add_special_tokens=True)
    check(name, text, list(tok.chunk(text, limit, overlap=overlap, format=format)), limit, overlap)


sentence = st.integers(1, 14).map(lambda n: "Gulls" + " fly" * n + ".")
paragraph = st.lists(sentence, min_size=1, max_size=5).map(" ".join)
block = st.one_of(
    paragraph,
    st.lists(sentence, max_size=6).map(lambda lines: "\n\n".join(["```", *lines, "```"])),
    st.lists(sentence, max_size=6).map(lambda rows: "\n".join(["| a |", "|---|", *rows])),
    st.lists(paragraph, min_size=1, max_size=3).map(lambda items: "- " + "\n- ".join(items)),
    paragraph.map("> {}".format),
)


@given(
    blocks=st.lists(st.tuples(st.integers(0, 3), block), min_size=1, max_size=8),
    limit=st.integers(24, 90),
    overlap=st.sampled_from([0, 0, 12]),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_markdown_blocks_stay_whole_and_with_their_headings(blocks, limit, overlap, newline):
    parts = [f"{'#' * level} Title\n\n{text}" if level else text for level, text in blocks]
    text = "\n\n".join([*parts, "The end."]).replace("\n", newline)
    chunks = list(zoo.subject("cl100k_base").chunk(text, limit, overlap=overlap, format="markdown"))
    check("cl100k_base", text, chunks, limit, overlap)
    kinds = ("fence", "table_open", "paragraph_open", "bullet_list_open", "blockquote_open")
    spans = [*judge.markdown_blocks(text, *kinds)]
    assert splits(text, chunks, spans, limit) == 0
    for chunk in chunks:
        if chunk.text.rstrip().endswith("Title"):
            heading = text.rfind("\n", 0, chunk.start + len(chunk.text.rstrip())) + 1
            end = next(end for start, end in spans if start >= chunk.end)
            assert count(text[heading:end].rstrip()) > limit


@pytest.mark.parametrize("limit", [40, 128, 256])
@pytest.mark.parametrize("overlap", [0, 20])
def test_paragraphs_stay_whole(tok, limit, overlap):
    text = texts.PROSE[:60_000]
    chunks = list(tok.chunk(text, limit, overlap=overlap, format="text"))
    check("cl100k_base", text, chunks, limit, overlap)
    assert splits(text, chunks, judge.paragraphs(text), limit) == 0
    assert all(chunk.text.strip() for chunk in chunks)
    shared = [count(text[second.start : first.end]) for first, second in pairwise(chunks)]
    assert sum(shared) >= 0.4 * overlap * len(shared)


def test_units_are_packed_greedily(tok):
    parts = [f"Paragraph {n}" + " goes on" * (n % 13) + ".\n\n" for n in range(200)]
    chunks = list(tok.chunk("".join(parts), 60, format="text"))
    for first, second in pairwise(chunks):
        assert count(first.text + second.text.split("\n\n")[0]) > 60


def test_sentences_stay_whole_across_wrapped_lines(tok):
    for one in ("The ferry left\nat dawn, as ever. ", "船は夜明けに\n港を出ました。"):
        chunks = tok.chunk(one * 40, 45, format="text")
        assert {chunk.text.replace(one.strip(), "").strip() for chunk in chunks} == {""}


@pytest.mark.parametrize("limit", [64, 256])
def test_python_functions_stay_whole(tok, limit):
    chunks = list(tok.chunk(texts.CODE, limit, format="code"))
    assert splits(texts.CODE, chunks, judge.python_functions(texts.CODE), limit) == 0


BLOCKS = {
    "python": '# Why.\n@retry(\n    3,\n)\ndef f(\n    a,\n):\n    """Doc.\n\nMargin.\n"""\n'
    "# old()\n    return a\n",
    "javascript": "/**\n * Why.\n */\nfunction f(a) {\n  return `\nmargin\n\n`;\n}\n",
    "go": "// Why.\nfunc f() {\nloop:\n\tfor {\n\n\t\tbreak loop\n\t}\n}\n",
    "c": "int f(void)\n{\n#ifdef A\n    a();\n#endif\n\n    return 0;\n}\n",
    "yaml": "# Why.\nsteps:\n- name: one\n  run: |\n    a\n\n    b\n- name: two\n",
}


@pytest.mark.parametrize("language", BLOCKS)
@pytest.mark.parametrize("spare", [2, 9, 16])
def test_a_block_keeps_its_comments_decorators_and_closers(tok, language, spare):
    block = BLOCKS[language]
    chunks = tok.chunk(block * 5, count(block) + spare, format="code")
    assert [chunk.text for chunk in chunks] == [block] * 5


@pytest.mark.parametrize("saved", [GUIDE, "\ufeff" + GUIDE, GUIDE.replace("\n", "\r\n")])
def test_a_chunk_knows_the_headings_above_it(tok, saved):
    chunks = list(tok.chunk(saved, 20, format="markdown"))

    def above(words):
        return next(chunk.headings for chunk in chunks if words in chunk.text)

    assert above("title") == ()
    assert above("pip") == ("Guide", "Install")
    assert above("Nor is") == ("Guide", "Install", "On *Linux*")
    assert above("Oban") == ("Guide", "Timetable")
    assert next(tok.chunk("# A\n\n## B\nText", 99, format="markdown")).headings == ("A", "B")
    assert {chunk.headings for chunk in tok.chunk(saved, 20, format="text")} == {()}


def test_a_chunk_with_headings_is_still_a_four_tuple(tok):
    chunk = next(tok.chunk("# A", 9, format="markdown"))
    assert chunk == ("# A", 0, 3, 2) == Chunk("# A", 0, 3, 2)
    assert len(chunk._fields) == 4
    copies = [pickle.loads(pickle.dumps(chunk, protocol)) for protocol in range(6)]
    copies += [copy.deepcopy(chunk), chunk._replace(text="#")]
    copies += tok.truncate_object({"chunks": [chunk]}, 99)["chunks"]
    assert {each.headings for each in copies} == {("A",)}


def test_an_overlap_never_opens_inside_a_fence(tok):
    text = "Run this now.\n\n```\none two\nthree four\nfive six\n```\n\n" * 9
    chunks = list(tok.chunk(text, 36, overlap=8, format="markdown"))
    assert len(chunks) > 3
    assert all(chunk.text.count("```") % 2 == 0 for chunk in chunks)


@pytest.mark.parametrize("format", FORMATS)
def test_no_last_chunk_is_blank(tok, format):
    text = "The ferry left at dawn\n"
    assert all(chunk.text.strip() for chunk in tok.chunk(text, count(text) - 1, format=format))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("run", ["a", "a ", "# a\n", "- ", "> ", '"', "\n", "@a\n", "# a\n\n b\n"])
def test_hostile_text_costs_in_proportion(format, run):
    tok, recorder = zoo.recorded()
    text = run * (20_000 // len(run))
    assert "".join(chunk.text for chunk in tok.chunk(text, 64, format=format)) == text
    assert len(text) <= recorder.chars <= 60 * len(text)


def test_the_first_chunk_reads_little():
    tok, recorder = zoo.recorded()
    assert next(tok.chunk(texts.PROSE, 100, format="text")).tokens > 50
    assert 0 < recorder.chars < 10_000


def test_bad_options_are_named_at_once(tok):
    with pytest.raises(ValueError, match="format must be one of"):
        tok.chunk("a", 9, format="html")
    with pytest.raises(ValueError, match="leave out boundary='line'"):
        tok.chunk("a", 9, format="code", boundary="line")


def test_a_chunk_of_headings_alone_names_only_its_own(tok):
    text = "".join(f"# Title {n}\n" for n in range(99))
    for chunk in tok.chunk(text, 20, format="markdown"):
        assert chunk.headings == (chunk.text.strip().splitlines()[-1].removeprefix("# "),)


TIMES = "| Ferry | Leaves |\n|---|---|\n"
TIMETABLE = "# Guide\n\n## Times\n\n" + TIMES + "".join(f"| F{n} | 6:{n} |\n" for n in range(99))


def test_every_chunk_of_a_table_has_its_header_and_headings(tok):
    chunks = [*tok.chunk(TIMETABLE + "\n## Fares\n\nFree.", 60, format="markdown", context=True)]
    assert chunks[0].context == ""
    assert len(chunks[0]) == 4
    contexts = {chunk.context for chunk in chunks if chunk.text.startswith("| F")}
    assert contexts == {"# Guide\n## Times\n" + TIMES}
    small = [*tok.chunk(TIMETABLE, 28, format="markdown", context=True)]
    assert small[-1].context == "## Times\n" + TIMES
    assert {c.context for c in tok.chunk(TIMETABLE, 60, format="markdown")} == {""}


@pytest.mark.parametrize("name", zoo.MAIN)
@given(limit=st.integers(8, 120), overlap=st.integers(0, 7))
def test_the_limit_covers_the_context(name, limit, overlap):
    text, count, tok = GUIDE + TIMETABLE[:400] + GUIDE, zoo.counter(name), zoo.subject(name)
    chunks = [*tok.chunk(text, limit, overlap=overlap, format="markdown", context=True)]
    assert all(c.tokens == count(c.context + c.text) <= limit for c in chunks)
    assert all(c.text == text[c.start : c.end] for c in chunks)
    assert chunks[-1].end == len(text)
    assert all(later.start <= chunk.end for chunk, later in pairwise(chunks))


@pytest.mark.parametrize("format", [None, "text", "auto"])
@pytest.mark.parametrize("overlap", [0, 6])
def test_a_chunk_says_its_line_and_page(tok, format, overlap):
    pages = ["".join(f"Page {page} has this line.\n" for _ in range(9)) for page in range(1, 6)]
    text = "\f".join(pages)
    chunks = [*tok.chunk(text, 21, overlap=overlap, format=format)]
    assert [c.line for c in chunks] == [text.count("\n", 0, c.start) + 1 for c in chunks]
    words = (len(text) - len(text[c.start :].lstrip()) for c in chunks)
    assert [c.page for c in chunks] == [text.count("\f", 0, start) + 1 for start in words]
    assert chunks[-1].page == 5


def test_context_finds_the_format_and_gives_code_its_signatures(tok):
    body = "".join(f"        total += fare({n})\n" for n in range(40))
    code = f"class Ferry:\n    def fares(\n        self, day\n    ):\n{body}"
    *_, last = chunks = [*tok.chunk(code, 60, context=True)]
    assert last.context == "class Ferry:\n    def fares(\n        self, day\n    ):\n"
    assert max(tok.count(chunk.context + chunk.text) for chunk in chunks) <= 60
    page = "# Fares\n\n" + "Pay **on board**. " * 40
    assert [*tok.chunk(page, 30, context=True)][-1].context == "# Fares\n"


def test_a_page_with_a_block_every_few_characters_keeps_each_section_whole(tok):
    text = "".join(f"## v{n}\n\n- fix é\n- [link]: /a\n\n" for n in range(300))
    chunks = [*tok.chunk(text, 50, format="markdown")]
    assert all(chunk.text.startswith(f"## {chunk.headings[0]}\n") for chunk in chunks)
