"""Promises 2 and 3 for `truncate` and `split`: it fits, and it is the caller's own text."""

from itertools import accumulate

import pytest
import tiktoken
from hypothesis import given
from hypothesis import strategies as st

from tokenbudget import BudgetError, get_tokenizer
from tokenbudget._outline import graphemes
from tokenbudget._outline.boundaries import BOUNDARIES

from .. import texts, zoo
from ..builders import assert_is_cut_from

MARKER = "[§]"


@pytest.mark.parametrize("name", zoo.EVERY)
@given(
    text=texts.anything,
    budget=st.integers(0, 30),
    keep=st.sampled_from(["head", "tail", "both"]),
    marker=st.sampled_from(["", MARKER, " ", "s"]),
    boundary=st.sampled_from(BOUNDARIES),
    parse_special=st.booleans(),
)
def test_fits_and_is_sliced(name, engine, text, budget, keep, marker, boundary, parse_special):
    options = {"keep": keep, "marker": marker, "boundary": boundary}
    count = zoo.counter(name, parse_special=parse_special)
    result = zoo.subject(name, engine, 1, parse_special=parse_special).truncate(
        text, budget, **options
    )
    assert count(result) <= budget
    if count(text) <= budget:
        assert result == text
    else:
        assert_is_cut_from(text, result, keep, marker)
        assert marker in result or count(marker) > budget
    whole = zoo.subject(name, "reference", parse_special=parse_special)
    assert whole.truncate(text, budget, **options) == result


def slow_truncate(text, budget, keep):
    """The definition, word for word, on tiktoken."""
    encoding = tiktoken.get_encoding("cl100k_base")
    ids = encoding.encode_ordinary(text)
    if len(ids) <= budget:
        return text
    kept = ids[:budget] if keep == "head" else ids[len(ids) - budget :]
    size = len(encoding.decode_bytes(kept))
    options = [text[:at] if keep == "head" else text[at:] for at in texts.grapheme_edges(text)]
    fitting = [
        o for o in options if len(o.encode()) <= size and len(encoding.encode_ordinary(o)) <= budget
    ]
    return max(fitting, key=len)


@given(
    text=texts.anything.filter(lambda text: not any("\ud800" <= char <= "\udfff" for char in text)),
    budget=st.integers(0, 30),
    keep=st.sampled_from(["head", "tail"]),
)
def test_the_cut_is_the_definitions(engine, text, budget, keep):
    tok = zoo.subject("cl100k_base", engine, 2)
    assert tok.truncate(text, budget, keep=keep) == slow_truncate(text, budget, keep)


@pytest.mark.parametrize("name", zoo.MAIN)
@pytest.mark.parametrize("text", texts.HOSTILE, ids=range(len(texts.HOSTILE)))
def test_hostile_inputs_at_every_budget(name, engine, text):
    tok, count = zoo.subject(name, engine), zoo.counter(name)
    assert tok.count(text) == count(text)
    for budget in range(count(text) + 1):
        for keep in ("head", "tail", "both"):
            result = tok.truncate(text, budget, keep=keep)
            assert count(result) <= budget
            assert_is_cut_from(text, result, keep, "")


def test_no_token_is_lost_at_a_segment_edge(engine):
    text = "BEGIN" + " TOKEN" * 1_000_000
    tok = zoo.subject("cl100k_base", engine)
    assert tok.truncate(text, 200_000) == "BEGIN" + " TOKEN" * 199_999
    assert tok.truncate(text, 200_000, keep="tail") == " TOKEN" * 200_000


def test_special_tokens_are_paid_from_the_budget():
    tok = get_tokenizer(zoo.BERT, add_special_tokens=True)
    assert tok.truncate("ok " * 512, 512) == ("ok " * 510).rstrip()
    assert tok.truncate("ok", 2) == tok.truncate("ok", -5) == ""
    with pytest.raises(BudgetError) as caught:
        tok.truncate("ok", 1)
    assert (caught.value.needed, caught.value.available) == (2, 1)


def test_case_and_newlines_survive_a_lossy_tokenizer():
    assert get_tokenizer(zoo.BERT).truncate("Café\n\tOK 🦩", 2) == "Café\n\tOK"


@pytest.mark.parametrize(
    ("budget", "keep", "expected"),
    [(-2, "head", "Hello,"), (-2, "tail", " world!"), (-2, "both", "Hello!"), (-9, "head", "")],
)
def test_negative_budgets(tok, budget, keep, expected):
    assert tok.truncate("Hello, world!", budget, keep=keep) == expected


STORY = (
    "Dr. Lee left early. It was unquestionably cold.\nNobody came.\n\n"
    "The antidisestablishmentarian stayed on."
)


@pytest.mark.parametrize(
    ("boundary", "budget", "keep", "expected"),
    [
        ("word", 8, "head", "Dr. Lee left early. It was"),
        ("sentence", 9, "head", "Dr. Lee left early."),
        ("sentence", 4, "head", "Dr. Lee left"),
        ("line", 14, "head", "Dr. Lee left early. It was unquestionably cold.\n"),
        ("paragraph", 18, "head", STORY[: STORY.index("The")]),
        ("paragraph", 9, "head", "Dr. Lee left early."),
        ("paragraph", 13, "tail", "The antidisestablishmentarian stayed on."),
        ("word", 5, "tail", "stayed on."),
    ],
)
def test_boundaries(tok, boundary, budget, keep, expected):
    assert tok.truncate(STORY, budget, keep=keep, boundary=boundary) == expected


def test_sentences_without_spaces(tok):
    assert (
        tok.truncate("他说：“好。”我们走吧！天黑了。", 14, boundary="sentence")
        == "他说：“好。”我们走吧！"
    )


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("keep", ["head", "tail", "both"])
def test_a_boundary_wastes_at_most_half(tok, boundary, keep):
    count = zoo.counter("cl100k_base")
    for budget in range(8, 400, 7):
        result = tok.truncate(texts.PROSE[budget * 50 :], budget, keep=keep, boundary=boundary)
        assert budget / 2 <= count(result) <= budget


def test_a_marker_is_left_out_only_when_it_cannot_fit(tok):
    assert tok.truncate("one two three four five", 2, marker=" [cut here]") == "one two"
    assert tok.truncate("one two three four five", 3, marker="…", keep="tail") == "… four five"


@given(
    text=texts.anything | st.sampled_from(["🇳🇴" * 70 + "🇳", "a" + "\u0301" * 200 + "b", "क्षि" * 40])
)
def test_local_grapheme_search_equals_a_full_scan(text):
    edges = texts.grapheme_edges(text)
    for at in range(len(text) + 1):
        expected = max(e for e in edges if e <= at), min(e for e in edges if e >= at)
        assert graphemes.around(text, at) == expected


@pytest.mark.parametrize("name", zoo.EVERY)
@given(text=texts.anything, specials=st.booleans())
def test_split_has_one_piece_per_token(name, engine, text, specials):
    tok = zoo.subject(name, engine, 1, add_special_tokens=specials)
    ids = zoo.judge(name, add_special_tokens=specials)(text)
    pieces, lazy = tok.split(text), tok.split_and_slice(text)
    assert len(pieces) == len(lazy) == len(ids)
    assert "".join(pieces) == (text if zoo.judge(name)(text) else "")
    assert pieces == lazy[:] == [text[start:end] for start, end in lazy.offsets]
    assert [end for _, end in lazy.offsets] == list(accumulate(map(len, pieces)))
    assert lazy.ids == ids
    assert pieces == zoo.subject(name, "reference", add_special_tokens=specials).split(text)


def test_split_gives_uncovered_text_to_the_next_piece_or_the_last():
    tok = get_tokenizer(zoo.BERT, add_special_tokens=True)
    assert tok.split(" Hi  there\n") == ["", " Hi", "  there\n", ""]


def test_token_collection_is_a_sequence(tok):
    pieces = tok.split_and_slice("Hello, world!")
    assert (pieces[0], pieces[-1], pieces[::-2]) == ("Hello", "!", ["!", ","])
    assert pieces.slice(-2) == [" world", "!"]
    assert pieces.slice(-99, 1) == ["Hello"]
    assert pieces.slice(9) == []
    assert pieces.index(",") == 1
    with pytest.raises(IndexError):
        pieces[4]


@pytest.mark.parametrize("mark", [*"॥။។։።．｡。؟।", ".“", ".«", '!"', "…"])
def test_every_scripts_marks_end_a_sentence(tok, mark):
    first = f"One two three four five six{mark}"
    text = f"{first} Seven eight nine ten eleven twelve"
    assert tok.truncate(text, tok.count(first) + 3, boundary="sentence") == first


@pytest.mark.parametrize(
    "rest",
    [
        " Then J. Smith came",
        " The U.S. Navy came",
        " A Ph.D. Student came",
        " See p. 12 of it",
        " Take No. 5 there",
        " Steps: 1. Board it",
        "\n2. Board the ferry",
        " Buy figs etc. and go",
        ' "Stop!" she said',
        " Dann z. B. Regen",
        " 値は３．１４です",
    ],
)
def test_a_false_stop_ends_no_sentence(tok, rest):
    first = "We sailed at dawn, with all hands on deck and a fair wind behind us."
    text = f"{first}{rest} and so on and so on"
    assert tok.truncate(text, tok.count(first + rest), boundary="sentence") == first


@pytest.mark.parametrize(
    ("first", "second"),
    [("I said no.", " Then"), ("We don't.", " Then"), ("It cost 12.", " Then"), ("კარგი.", " და")],
)
def test_what_only_looks_like_a_false_stop_ends_one(tok, first, second):
    first = f"And after all that was over, {first}"
    budget = tok.count(first + second)
    assert tok.truncate(first + second * 9, budget, boundary="sentence") == first
