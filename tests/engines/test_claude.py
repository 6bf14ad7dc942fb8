"""Claude's tokenizer, on ctok and on the stand-in: counts only, and promises 2 to 5."""

import json
import pickle
from functools import cache
from itertools import product

import ctok
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenbudget import TextTokenizer, TokenBudgetError, get_tokenizer
from tokenbudget._engines import claude
from tokenbudget._outline.boundaries import BOUNDARIES

from .. import texts, zoo
from ..builders import assert_is_cut_from

MODELS = {"3.0": "claude-sonnet-4-5", "4.7": "claude-opus-4-7", "4.8": "claude-opus-5"}
KINDS = ["ctok", "stand-in"]


def fresh(kind, version="4.8", piece_chars=claude.PIECE_CHARS):
    shared = get_tokenizer(MODELS[version], slow_call_ms=None)
    tok = TextTokenizer._from_source(shared._source, shared._model, shared._options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(claude, "PIECE_CHARS", piece_chars)
        if kind == "stand-in":
            patch.setattr(claude, "_ctok", lambda: None)
        tok._meter.engine = claude.load(version)
    return tok


subject = cache(fresh)


@pytest.mark.parametrize("version", MODELS)
def test_counts_are_ctoks_without_the_frame(version):
    tok = get_tokenizer(MODELS[version])
    for text in (
        texts.PROSE[:30_000],
        texts.CODE[:30_000],
        texts.SAMPLE,
        " a",
        "{}\n",
        "x\udc9f\0",
    ):
        assert tok.count(text) == ctok.token_count(text, version) - claude.FRAMES[version]
    assert tok.count("") == 0


@pytest.mark.parametrize("version", MODELS)
@given(text=texts.anything.filter(bool))
def test_any_text_counts_as_in_ctok(version, text):
    assert (
        subject("ctok", version).count(text)
        == ctok.token_count(text, version) - claude.FRAMES[version]
    )


@pytest.mark.parametrize("version", MODELS)
def test_a_word_counts_as_in_ctok_behind_every_ascii_character(version):
    words = ["s", "re", "Word", "WORDS", "aB", "Слово"]
    for gap, code, word in product([" ", ", ", "  '", "\n"], range(128), words):
        text = f"x{gap}{chr(code)}{word}"
        expected = ctok.token_count(text, version) - claude.FRAMES[version]
        assert subject("ctok", version).count(text) == expected, text


@pytest.mark.parametrize("version", ["3.0", "4.8"])
def test_the_stand_in_aims_high(version):
    for text in (texts.PROSE[:30_000], texts.CODE[:30_000], texts.SAMPLE):
        assert (
            1
            <= subject("stand-in", version).count(text) / subject("ctok", version).count(text)
            < 1.5
        )


def test_a_stretch_with_no_seam_is_divided():
    tok, text = subject("ctok"), "鬱7" * 2500
    parts = (text[at : at + 2000] for at in range(0, 5000, 2000))
    assert tok.count(text) == sum(map(tok.count, parts))


@pytest.mark.parametrize("kind", KINDS)
@given(
    text=texts.anything,
    budget=st.integers(0, 30),
    keep=st.sampled_from(["head", "tail", "both"]),
    marker=st.sampled_from(["", "[§]"]),
    boundary=st.sampled_from(BOUNDARIES),
)
def test_it_fits_wherever_the_divisions_fall(kind, text, budget, keep, marker, boundary):
    tok = subject(kind, "3.0", 7)
    tok._meter.segment_chars, count = 3, tok._meter.engine.count
    assert tok.count(text) == tok.count_stream(iter(text)) == count(text)
    assert tok.count(text, budget) == min(count(text), budget + 1)
    result = tok.truncate(text, budget, keep=keep, marker=marker, boundary=boundary)
    assert count(result) <= budget
    assert result == text or count(text) > budget
    if result != text:
        assert_is_cut_from(text, result, keep, marker)
    chunks = list(tok.chunk(text, budget + 9, boundary=boundary))
    assert "".join(chunk.text for chunk in chunks) == text
    assert all(chunk.tokens == count(chunk.text) <= budget + 9 for chunk in chunks)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "text", [texts.PROSE[:99_999], "渡轮在清晨出发。" * 9999, "q" * 99_999], ids=range(3)
)
def test_cost_follows_the_budget_and_the_budget_is_used(kind, text):
    tok = fresh(kind)
    tok._meter.engine = recorder = zoo.Recorder(tok._meter.engine)
    text *= 200
    results = [tok.truncate(text, 500, keep=keep) for keep in ("head", "tail", "both")]
    results += [next(tok.chunk(text, 500)).text, tok.truncate_object({"a": [text]}, 500)["a"][0]]
    results += [tok.truncate_json({"a": text}, 500)]
    assert recorder.chars < 300_000
    assert json.loads(results[-1])
    assert all(440 <= tok.count(result) <= 500 for result in results)


def test_there_are_no_ids():
    tok = get_tokenizer("claude-sonnet-4-5")
    for call in (tok.encode, tok.split, tok.split_and_slice, lambda _: tok.decode([])):
        with pytest.raises(TokenBudgetError, match="counts only"):
            call("")
    assert pickle.loads(pickle.dumps(tok)) is tok


def test_without_ctok_there_is_one_warning(python):
    program = """
        import logging, sys, tokenbudget
        sys.modules["ctok"] = None
        logging.basicConfig(stream=sys.stdout)
        for name in ("claude-sonnet-4-5", "claude-opus-5"):
            assert tokenbudget.get_tokenizer(name).count("Hello, world!") >= 4
    """
    (line,) = python(program).splitlines()
    assert "import of ctok halted" in line
    assert "Python 3.12" in line
