"""Promise 4, tested with no clock: the engine is given what the budget needs, and no more."""

import json

import pytest

from tokenbudget import Rule, get_tokenizer
from tokenbudget._engines.bundled import OPEN_VOCABULARIES

from .. import texts, zoo

KINDS = {
    "prose": texts.PROSE[:100_000],
    "chinese": "渡轮在清晨六点四十分出发。乘客们一边喝茶，一边看着海岸。" * 3000,
    "json": json.dumps([{"id": n, "tag": "ab"} for n in range(5000)], separators=(",", ":")),
}
CALLS = {
    "count": lambda tok, text: tok.count(text, 1000),
    "fits": lambda tok, text: tok.fits(text, 1000),
    "head": lambda tok, text: tok.truncate(text, 1000, boundary="sentence", marker="…"),
    "tail": lambda tok, text: tok.truncate(text, 1000, keep="tail"),
    "both": lambda tok, text: tok.truncate(text, 1000, keep="both"),
    "chunk": lambda tok, text: next(tok.chunk(text, 1000)),
    "fields": lambda tok, text: tok.truncate_object(
        {"a": text, "b": [text], "c": {"d": text}}, 1000
    ),
    "json": lambda tok, text: tok.truncate_json({"a": text}, 1000),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("name", "kind"),
    [*((name, "prose") for name in zoo.MAIN)]
    + [
        (name, kind)
        for name in ("cl100k_base", "qwen", "llama2", zoo.BERT)
        for kind in ("chinese", "json")
    ],
)
def test_cost_follows_the_budget(name, kind, call):
    tok, recorder = zoo.recorded(name)
    kept = len(tok.truncate(KINDS[kind], 1000))
    recorder.sizes.clear()
    CALLS[call](tok, KINDS[kind] * 40)
    if call in ("count", "fits") and not recorder.sizes:
        # So long a text is over by its length alone. A shorter one has to be read.
        assert tok._meter.surely_over(len(KINDS[kind]) * 40, 1000)
        CALLS[call](tok, KINDS[kind][: 1000 * tok._meter.engine.max_token_chars])
    assert kept / 2 <= recorder.chars <= kept * {"fields": 24, "json": 12}.get(call, 4)


def test_a_ceiling_stops_a_stream(tok):
    pieces = iter(["some words "] * 100_000)
    assert tok.count_stream(pieces, 50) == 51
    assert len(list(pieces)) > 99_900


@pytest.mark.parametrize(
    "text", [texts.PROSE, "q" * 400_000, "🇳🇴" * 30_000], ids=["prose", "run", "flags"]
)
def test_chunking_is_linear(text):
    tok, recorder = zoo.recorded()
    assert "".join(chunk.text for chunk in tok.chunk(text, 256)) == text
    assert recorder.chars <= 4 * len(text)


def test_many_fields_and_items_are_read_a_few_times():
    tok, recorder = zoo.recorded()
    fields = {n: f"field number {n} has some words" for n in range(5000)}
    tok.truncate_object(fields, 20_000)
    assert recorder.chars <= 8 * sum(map(len, fields.values()))
    recorder.sizes.clear()
    tok.truncate_object({"turns": [*fields.values()] * 20}, 500, rules={"turns": Rule(keep="tail")})
    assert recorder.chars <= 10_000


def test_a_long_history_costs_what_the_kept_part_costs():
    tok, recorder = zoo.recorded()
    history = [
        {"role": ("user", "assistant")[n % 2], "content": f"turn {n} " * 9} for n in range(10_000)
    ]
    kept = tok.truncate_messages(history, 2000)
    assert recorder.chars <= 1.5 * sum(len(message["content"]) for message in kept)


SCRIPTS = texts.scripts()


@pytest.mark.parametrize("separator", [" ", "\n"], ids=["spaces", "lines"])
@pytest.mark.parametrize("name", [*zoo.MAIN, zoo.XLMR, zoo.GPT2, "deepseek", "gemma"])
def test_every_script_has_seams(name, separator):
    tok, recorder = zoo.recorded(name)
    judge = zoo.judge(name)
    assert {"ETHIOPIC", "BENGALI", "KHMER", "TIBETAN", "ADLAM"} < SCRIPTS.keys()
    for script, words in SCRIPTS.items():
        text = separator.join(words) + separator
        recorder.sizes.clear()
        tok.truncate(text * 400, 20)
        # BERT strips SignWriting, which is all marks, and a text with no tokens is read through.
        assert recorder.chars < 10 * len(text) or not judge(text), script
        assert zoo.subject(name, "auto", 1).encode(text) == judge(text), script


@pytest.mark.parametrize("vocabulary", OPEN_VOCABULARIES)
def test_every_script_has_seams_in_the_bundled_vocabularies(vocabulary):
    tok = get_tokenizer(vocabulary, max_run_chars=500)
    for words in SCRIPTS.values():
        for text in (" ".join(words * 5), "\n".join(words * 5)):
            assert tok.count(text) == get_tokenizer(vocabulary).count(text)
