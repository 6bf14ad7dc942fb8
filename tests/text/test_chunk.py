from itertools import cycle, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenbudget import BudgetError, get_tokenizer
from tokenbudget._outline.boundaries import BOUNDARIES
from tokenbudget._text import chunking

from .. import texts, zoo
from ..builders import check

MIXED = texts.PROSE[:30_000] + texts.SAMPLE * 8 + texts.CODE[:20_000]


@pytest.mark.parametrize("name", [*zoo.MAIN, zoo.XLMR, "sticky", "prefix-space"])
@given(
    text=texts.anything,
    limit=st.integers(8, 30),
    overlap=st.integers(0, 7),
    boundary=st.sampled_from(BOUNDARIES),
)
def test_chunks_fit_and_cover(name, engine, text, limit, overlap, boundary):
    tok = zoo.subject(name, engine, add_special_tokens=True)
    check(
        name, text, list(tok.chunk(text, limit, overlap=overlap, boundary=boundary)), limit, overlap
    )


@pytest.mark.parametrize("name", ["cl100k_base", zoo.BERT, "llama2"])
@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(("limit", "overlap"), [(512, 0), (128, 32)])
def test_chunks_are_full(name, boundary, limit, overlap):
    tok = zoo.subject(name, add_special_tokens=True)
    chunks = list(tok.chunk(MIXED, limit, overlap=overlap, boundary=boundary))
    check(name, MIXED, chunks, limit, overlap)
    assert sum(chunk.tokens for chunk in chunks[:-1]) >= 0.9 * limit * (len(chunks) - 1)
    shared = [tok.count(MIXED[second.start : first.end]) for first, second in pairwise(chunks)]
    assert sum(shared) >= 0.5 * overlap * len(shared)


def test_repetitive_text_has_true_offsets_and_overlap(tok):
    text = "tick tock " * 100
    chunks = list(tok.chunk(text, 16, overlap=4))
    check("cl100k_base", text, chunks, 16, 4)
    assert all(second.start < first.end for first, second in pairwise(chunks))


def test_cuts_fall_on_sentences_when_they_can(tok):
    text = "".join(f"Sentence {n} is short. " for n in range(500))
    assert all(chunk.text.rstrip().endswith(".") for chunk in tok.chunk(text, 100))


def test_only_an_oversized_grapheme_is_split(tok):
    text = "a 👩‍👩‍👧🇳🇴🇸🇪 e" + "\u0301" * 99
    for limit in range(3, 16):
        check("cl100k_base", text, list(tok.chunk(text, limit)), limit, 0)
    with pytest.raises(BudgetError, match="U\\+1F9A9 at index 1") as caught:
        list(tok.chunk("a🦩", 2))
    assert (caught.value.needed, caught.value.available) == (3, 2)


def test_cls_and_sep_are_within_the_limit():
    chunks = get_tokenizer(zoo.BERT, add_special_tokens=True).chunk("ok " * 512, 512)
    assert [chunk.tokens for chunk in chunks] == [512, 4]


@pytest.mark.parametrize("overlap", [0, 20])
def test_a_stream_gives_the_same_chunks(tok, monkeypatch, overlap):
    monkeypatch.setattr(chunking, "_BUFFER_CHARS", 3000)
    pieces = (MIXED[at : at + 700] for at in range(0, len(MIXED), 700))
    streamed = tok._chunker(100, overlap, "sentence").stream_chunks(pieces)
    assert list(streamed) == list(tok.chunk(MIXED, 100, overlap=overlap))


@pytest.mark.parametrize("name", ["cl100k_base", zoo.BERT, "llama2"])
@given(
    words=st.lists(st.sampled_from(["ferry", "left.", "at", "dawn", "quay,"]), min_size=3),
    gaps=st.lists(st.sampled_from([" ", "\n", "\n\n", " \n \n", "\r\n\t"]), min_size=1),
    limit=st.integers(8, 14),
)
def test_no_chunk_is_blank(name, words, gaps, limit):
    text = "".join(word + gap for word, gap in zip(words, cycle(gaps)))
    chunks = list(zoo.subject(name, add_special_tokens=True).chunk(text, limit))
    check(name, text, chunks, limit, 0)
    assert all(chunk.text.strip() for chunk in chunks)


def test_a_last_newline_takes_a_word_along(tok):
    text = "The ferry left at dawn\n"
    chunks = tok.chunk(text, tok.count(text) - 1)
    assert [chunk.text for chunk in chunks] == ["The ferry left at", " dawn\n"]


def test_long_whitespace_is_shared_between_two_chunks(tok):
    text = "one two three four five six" + " \n\t\n\x0b" * 3 + "seven"
    assert 6 < tok.count(text[27:]) < 11
    assert all(chunk.text.strip() for chunk in tok.chunk(text, 6))
