"""Names, options, errors and warnings."""

import asyncio
import gc
import json
import logging
import pickle
import re
import threading
import weakref
from pathlib import Path

import pytest
import tiktoken
from tokenizers import Tokenizer, models

import tokenbudget
from tokenbudget import (
    BudgetError,
    InputTooLargeError,
    TextTokenizer,
    TokenBudgetError,
    TokenizerLoadError,
    UnknownTokenizerError,
    aget_tokenizer,
    get_tokenizer,
)
from tokenbudget._engines import sources

from .. import hub_stand_in, texts, zoo


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("gpt-4", "cl100k_base"),
        ("GPT-4o", "o200k_base"),
        ("openai/gpt-4o-mini-2024-07-18", "o200k_base"),
        ("gpt-3.5-turbo-16k-0613", "cl100k_base"),
        ("ft:gpt-4.1-2025-04-14:acme::abc123", "o200k_base"),
        ("gpt-5.2-codex", "o200k_base"),
        ("o3-mini", "o200k_base"),
        ("text-embedding-3-small", "cl100k_base"),
        ("openai/gpt-oss-20b", "o200k_harmony"),
    ],
)
def test_model_names(name, encoding):
    assert get_tokenizer(name).encode(texts.SAMPLE) == tiktoken.get_encoding(encoding).encode(
        texts.SAMPLE
    )


def test_the_same_name_and_options_give_the_same_object(monkeypatch):
    assert get_tokenizer() is get_tokenizer("cl100k_base", engine="auto")
    assert get_tokenizer() is not get_tokenizer(parse_special=True)
    assert asyncio.run(aget_tokenizer("gpt-4o")) is get_tokenizer("GPT-4o")
    monkeypatch.setenv("TOKENBUDGET_ENGINE", "reference")
    assert get_tokenizer() is get_tokenizer(engine="reference")
    monkeypatch.setenv("TOKENBUDGET_ENGINE", "turbo")
    with pytest.raises(ValueError, match="TOKENBUDGET_ENGINE"):
        get_tokenizer()


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "tokenizer.json"
    zoo.built("qwen").save(str(path))
    return path


def test_the_event_loop_runs_during_a_load(saved, monkeypatch):
    ticked, build = threading.Event(), sources.Serialised.build
    monkeypatch.setattr(
        sources.Serialised, "build", lambda *a, **k: ticked.wait(30) and build(*a, **k)
    )

    async def main():
        loading = asyncio.create_task(aget_tokenizer(saved))
        await asyncio.sleep(0.01)
        ticked.set()
        return await loading

    assert asyncio.run(main()).count("the") == 1


def test_files_folders_and_objects(saved, tmp_path, monkeypatch):
    expected = zoo.judge("qwen")(texts.SAMPLE)
    monkeypatch.chdir(tmp_path)
    Path("gpt-4").write_text("\ufeff" + saved.read_text(encoding="utf-8"), encoding="utf-16-le")
    for name in (saved, "tokenizer.json", Path("gpt-4")):
        assert get_tokenizer(name).encode(texts.SAMPLE) == expected
    assert get_tokenizer("gpt-4").encode(texts.SAMPLE) != expected
    zoo.pretrained(zoo.BERT).save_pretrained(tmp_path / "bert")
    for tok in (get_tokenizer("bert"), TextTokenizer(zoo.pretrained(zoo.BERT))):
        assert tok.encode(texts.SAMPLE) == zoo.judge(zoo.BERT)(texts.SAMPLE)


def test_a_file_written_again_is_loaded_again(saved):
    first = get_tokenizer(saved)
    zoo.built("llama2").save(str(saved))
    assert get_tokenizer(saved) is not first
    assert get_tokenizer(saved).encode("a b") == zoo.judge("llama2")("a b")


def test_a_reload_frees_the_old_tokenizer(saved):
    old = weakref.ref(get_tokenizer(saved)._meter.engine)
    zoo.built("llama2").save(str(saved))
    get_tokenizer(saved)
    gc.collect()
    assert old() is None


def test_the_callers_tokenizer_is_not_changed():
    theirs = Tokenizer.from_str(zoo.built("llama2").to_str())
    theirs.enable_truncation(3)
    theirs.enable_padding(length=128)
    before = theirs.to_str()
    assert TextTokenizer(theirs).count(texts.SAMPLE) == zoo.counter("llama2")(texts.SAMPLE)
    assert theirs.to_str() == before
    assert not theirs.encode_special_tokens


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cl100k_bse", "Did you mean 'cl100k_base'"),
        ("openai/gpt-4oo", "Did you mean 'gpt-4o'"),
        ("gpt 4o", "Did you mean 'gpt-4o'"),
        ("", "Unknown tokenizer"),
        ("claude-sonet-4-5", "Did you mean 'claude-sonnet-4-5'"),
        ("google/gemini-2.5-por", "Did you mean 'gemini-2.5-pro'"),
        ("missing/tokenizer.json", "no tokenizer file"),
        (Path("gpt-4o"), "no tokenizer file"),
    ],
)
def test_unknown_names(name, message):
    with pytest.raises(UnknownTokenizerError, match=message):
        get_tokenizer(name)


@pytest.mark.parametrize("content", [b"{", b"{}", b"\xff\x00\xff", b""])
def test_a_corrupt_file_is_named_and_not_cached(saved, content):
    good = saved.read_bytes()
    saved.write_bytes(content)
    with pytest.raises(TokenizerLoadError, match=r"is not a valid tokenizer\.json") as caught:
        get_tokenizer(saved)
    assert caught.value.__cause__
    assert str(saved) in str(caught.value)
    saved.write_bytes(good)
    assert get_tokenizer(saved).count("the") == 1


def test_a_folder_with_no_vocabulary(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(TokenizerLoadError, match=re.escape(str(tmp_path))):
        get_tokenizer(tmp_path)


def test_tokenizers_that_would_fail_on_some_text_are_refused():
    with pytest.raises(TokenizerLoadError, match="unknown token"):
        TextTokenizer(Tokenizer(models.WordLevel({"a": 0}, unk_token="[UNK]")))
    with pytest.raises(TokenizerLoadError, match="0x00"):
        TextTokenizer(
            tiktoken.Encoding("x", pat_str=".", mergeable_ranks={b"a": 0}, special_tokens={})
        )


def test_an_unreachable_hub_and_a_missing_extra(python):
    program = """
        import sys, tokenbudget
        {}
        try:
            tokenbudget.get_tokenizer("nobody/not-cached")
        except tokenbudget.TokenizerLoadError as error:
            unknown = isinstance(error, tokenbudget.UnknownTokenizerError)
            print(unknown, bool(error.__cause__), error)
    """
    assert python(program.format(""), HF_HUB_OFFLINE="1").startswith("False True Cannot download")
    missing = python(program.format("sys.modules['transformers'] = None"))
    assert missing.startswith("False True")
    assert 'pip install ".[hf]"' in missing


def test_openai_encodings_load_with_no_network_and_no_cache(python, tmp_path):
    program = """
        import socket, tokenbudget
        socket.socket = socket.getaddrinfo = None
        for name in ("cl100k_base", "o200k_base"):
            for engine in ("auto", "reference"):
                print(tokenbudget.get_tokenizer(name, engine=engine).count("Hello, world!"), end="")
        try:
            tokenbudget.get_tokenizer("text-davinci-003")
        except tokenbudget.TokenizerLoadError as error:
            print(error)
    """
    printed = python(program, TIKTOKEN_CACHE_DIR=str(tmp_path))
    assert printed.startswith("4444tiktoken could not download p50k_base")


def test_without_splintr_the_references_run(python, saved):
    program = f"""
        import sys, tokenbudget
        sys.modules["splintr"] = None
        names = "gpt-4", {str(saved)!r}
        print([tokenbudget.get_tokenizer(name).count("the the") for name in names])
    """
    assert python(program) == "[2, 2]"


def test_importing_loads_nothing_heavy(python):
    program = """
        import sys, tokenbudget
        heavy = "tiktoken splintr tokenizers transformers regex rich numpy asyncio logging".split()
        heavy += [f"tokenbudget.{name}" for name in "compare model train generate _cli".split()]
        print([name for name in heavy if name in sys.modules], end=" ")
        tokenbudget.get_tokenizer().count("Hello")
        print([name for name in heavy if name in sys.modules])
    """
    assert python(program) == "[] ['splintr']"


def test_every_public_name_exists_and_errors_pickle():
    assert all(hasattr(tokenbudget, name) for name in tokenbudget.__all__)
    error = pickle.loads(pickle.dumps(BudgetError(5, 3)))
    assert (error.needed, error.available) == (5, 3)
    assert isinstance(error, TokenBudgetError)
    assert isinstance(error, ValueError)


@pytest.mark.parametrize(
    ("call", "kind", "argument"),
    [
        (lambda tok: tok.count(b"x"), TypeError, "text"),
        (lambda tok: tok.count("x", -1), ValueError, "ceiling"),
        (lambda tok: tok.count("x", True), TypeError, "ceiling"),
        (lambda tok: tok.fits("x", 1.5), TypeError, "max_tokens"),
        (lambda tok: tok.decode("12"), TypeError, "ids"),
        (lambda tok: tok.decode([1.0]), TypeError, "ids"),
        (lambda tok: tok.truncate("x", None), TypeError, "max_tokens"),
        (lambda tok: tok.truncate("x", 9, keep="middle"), ValueError, "keep"),
        (lambda tok: tok.truncate("x", 9, marker=None), TypeError, "marker"),
        (lambda tok: tok.truncate("x", 9, boundary="page"), ValueError, "boundary"),
        (lambda tok: tok.chunk("x", 4, overlap=4), ValueError, "overlap"),
        (lambda tok: tok.chunk("x", 0), BudgetError, "max_tokens"),
        (lambda tok: tok.count_batch("abc"), TypeError, "texts"),
        (lambda tok: tok.count_batch(["a", 1]), TypeError, "texts[1]"),
        (lambda tok: tok.count_stream([b"a"]), TypeError, "pieces"),
        (lambda tok: tok.count_file(3), TypeError, "file"),
        (lambda tok: tok.count_file("x", encoding="base64"), ValueError, "encoding"),
        (lambda tok: tok.count_file("x", newline="x"), ValueError, "newline"),
        (lambda tok: tok.truncate_object([], 1), TypeError, "obj"),
        (lambda tok: tok.truncate_object({"a": ""}, -1), ValueError, "max_tokens"),
        (lambda tok: tok.truncate_object({"a": ""}, 1, "a"), TypeError, "truncate_order"),
        (lambda tok: tok.truncate_object({"a": ""}, 1, ["b"]), ValueError, "truncate_order"),
        (lambda tok: tok.fit({"a": ""}, 1, rules={"b": None}), ValueError, "rules"),
        (lambda tok: tok.fit({"a": ""}, 1, rules={"a": {}}), TypeError, "rules['a']"),
        (lambda tok: tok.fit({"a": ""}, 1, render=lambda _: None), TypeError, "render"),
        (lambda tok: tok.truncate_json({}, 9, pin="a"), TypeError, "pin"),
        (lambda tok: tok.count_messages("hi"), TypeError, "messages"),
        (lambda tok: tok.truncate_messages([], 9, counter=len, tools=[]), ValueError, "counter"),
        (lambda _: get_tokenizer(3), TypeError, "name"),
        (lambda _: get_tokenizer(revision="main"), ValueError, "revision"),
        (lambda _: get_tokenizer(engine="fast"), ValueError, "engine"),
        (lambda _: get_tokenizer(parse_special=1), TypeError, "parse_special"),
        (lambda _: get_tokenizer(max_run_chars=0), ValueError, "max_run_chars"),
        (lambda _: get_tokenizer(slow_call_ms="1"), TypeError, "slow_call_ms"),
        (
            lambda _: get_tokenizer("llama3", add_special_tokens=True),
            ValueError,
            "add_special_tokens",
        ),
        (lambda _: TextTokenizer("gpt-4"), TypeError, "tokenizer"),
    ],
)
def test_a_bad_argument_is_named(tok, call, kind, argument):
    with pytest.raises(kind, match=re.escape(argument)):
        call(tok)


def test_none_is_the_empty_text(tok):
    assert (tok.count(None), tok.truncate(None, 3), tok.split(None), tok.encode(None)) == (
        0,
        "",
        [],
        [],
    )
    assert tok.fits(None, 0)
    assert not tok.fits(None, -1)


def test_max_run_chars_is_exactly_the_longest_run():
    tok, count = get_tokenizer(max_run_chars=100), zoo.counter("cl100k_base")
    for pad in range(0, 130, 13):
        fine, over = ("a " * pad + "b " + "q" * size + " c" * 80 for size in (99, 100))
        assert tok.count(fine) == tok.count_stream(fine) == count(fine)
        assert tok.truncate(fine, 500, keep="tail") == fine
        calls = (tok.count, tok.count_stream, lambda text: tok.truncate(text, 500, keep="tail"))
        for call in calls:
            with pytest.raises(InputTooLargeError, match="max_run_chars"):
                call(over)


def test_a_run_that_the_answer_does_not_need_is_no_error():
    tok, run = get_tokenizer(max_run_chars=1000), "q" * 50_000
    assert tok.count(run, ceiling=10) == tok.count_stream([run], ceiling=10) == 11
    assert (
        tok.truncate(f"one two {run}", 2)
        == tok.truncate(f"{run}\none two", 2, keep="tail")
        == "one two"
    )


def test_a_slow_call_warns_once_without_the_text(caplog):
    tok = get_tokenizer(slow_call_ms=0)
    calls = {
        "count": lambda: tok.count("secret words"),
        "truncate": lambda: tok.truncate(text="secret words", max_tokens=1),
        "chunk": lambda: list(tok.chunk("secret words", 1)),
        "truncate_object": lambda: tok.truncate_object({"secret": "secret words"}, 1),
    }
    for method, call in calls.items():
        caplog.clear()
        call()
        (record,) = caplog.records
        assert (record.name, record.levelno) == ("tokenbudget", logging.WARNING)
        assert re.fullmatch(
            rf"Slow call: {method} took \d+ ms on (12 characters|1 items)\.", record.message
        )
    caplog.clear()
    get_tokenizer(slow_call_ms=None).count(texts.PROSE)
    assert not caplog.records


def test_a_stalled_hub_is_waited_for_only_so_long(cli):
    zoo.pretrained(zoo.T5)
    with hub_stand_in.stalled() as stalled:
        stalled["HF_HUB_ETAG_TIMEOUT"] = "1"
        assert "Did you mean 'gpt-4o'" in cli("count", "-t", "gpt4o", status=2, **stalled).err
        assert "Cannot download" in cli("count", "-t", "nobody/else", status=2, **stalled).err
        assert cli("count", "-t", zoo.T5, stdin=b"Hello", **stalled).out == "1\n"
