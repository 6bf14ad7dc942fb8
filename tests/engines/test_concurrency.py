"""Promise 5: threads, fork and pickle."""

import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tiktoken

from tokenbudget import InputTooLargeError, TextTokenizer, get_tokenizer
from tokenbudget._engines import sources
from tokenbudget._support.forks import OnceTable
from tokenbudget._text import counting, threads

from .. import texts, zoo


def test_racing_threads_load_once(tmp_path, monkeypatch):
    zoo.built("qwen").save(path := str(tmp_path / "tokenizer.json"))
    builds, build, gate = [], sources.Serialised.build, threading.Barrier(16)
    monkeypatch.setattr(
        sources.Serialised, "build", lambda *a, **k: builds.append(1) or build(*a, **k)
    )
    with ThreadPoolExecutor(16) as pool:
        loaded = list(pool.map(lambda _: (gate.wait(), get_tokenizer(path))[1], range(16)))
    assert len(builds) == 1
    assert len({*map(id, loaded)}) == 1


def test_a_failure_is_not_remembered():
    table = OnceTable()
    with pytest.raises(ZeroDivisionError):
        table.get("key", lambda: 1 / 0)
    assert table.get("key", lambda: 7) == 7


@pytest.mark.parametrize("name", ["cl100k_base", "qwen"])
def test_threads_share_a_tokenizer(name, engine):
    tok, count = zoo.subject(name, engine), zoo.counter(name)
    parts = [
        texts.PROSE[n * 999 : n * 999 + size] for n, size in enumerate([300_000, 5000, 10] * 3)
    ]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(tok.count, parts)) == [*map(count, parts)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("source", ["cl100k_base", "tokenizer.json"])
def test_fork_beside_busy_threads(python, tmp_path, source, engine):
    zoo.built("qwen").save(str(tmp_path / "tokenizer.json"))
    program = f"""
        import os, random, signal, threading, tokenbudget
        tok = tokenbudget.get_tokenizer({source!r}, engine={engine!r}, slow_call_ms=None)
        def words(seed):
            rng = random.Random(seed)
            return " ".join("".join(rng.choices("abcdefgh", k=9)) for _ in range(28_000))
        texts = [words(seed) for seed in range(8)]
        expected = tok.count(texts[0])
        def churn():
            while True:
                for text in texts:
                    tok.count(text)
        for _ in range(2):
            threading.Thread(target=churn, daemon=True).start()
        statuses = set()
        for _ in range(12):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(tok.count(texts[0]) != expected)
            statuses.add(os.waitpid(child, 0)[1])
        print(statuses, flush=True)
        os._exit(0)
    """
    assert python(program) == "{0}"


@pytest.mark.parametrize("name", ["gpt-4o", "llama3", zoo.BERT])
def test_a_named_tokenizer_pickles_as_its_name(name):
    tok = get_tokenizer(name, parse_special=True)
    data = pickle.dumps(tok)
    assert len(data) < 500
    assert pickle.loads(data) is tok


def test_objects_pickle_with_their_options():
    text = "a <|endoftext|> <s> b"
    for source in (
        tiktoken.get_encoding("cl100k_base"),
        zoo.built("llama2"),
        zoo.pretrained(zoo.SMOL),
    ):
        for parse_special in (False, True):
            tok = TextTokenizer(source, parse_special=parse_special, add_special_tokens=True)
            clone = pickle.loads(pickle.dumps(tok))
            assert clone.encode(text) == tok.encode(text)
    chat = [{"role": "user", "content": text}]
    assert clone.count_messages(chat) == tok.count_messages(chat)


def test_only_large_inputs_touch_a_pool(tok, monkeypatch):
    pools, original = [], counting.ordered_map
    monkeypatch.setattr(counting, "ordered_map", lambda *args: pools.append(1) or original(*args))
    tok.count(texts.PROSE[:200_000])
    tok.count_batch([texts.SAMPLE] * 50)
    tok.count_stream([texts.SAMPLE] * 50)
    assert not pools
    batch, count = (
        [texts.SAMPLE[n:] for n in range(300)] + ["", "short"],
        zoo.counter("cl100k_base"),
    )
    assert tok.count(texts.PROSE) == tok.count_stream([texts.PROSE]) == count(texts.PROSE)
    assert tok.count_batch(batch) == [*map(count, batch)]
    assert len(pools) == 3
    assert tok.count_batch(batch, 900) == [min(count(text), 901) for text in batch]


def test_the_thread_count_obeys_its_limits(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(threads, "_CGROUP_QUOTA", quota := tmp_path / "cpu.max")
    assert threads.thread_count() == 8
    quota.write_text("250000 100000\n")
    assert threads.thread_count() == 3
    monkeypatch.setenv("TOKENBUDGET_THREADS", "1")
    assert set(threads.ordered_map(lambda _: threading.get_ident(), range(9))) == {
        threading.get_ident()
    }
    monkeypatch.setenv("TOKENBUDGET_THREADS", "many")
    with pytest.raises(ValueError, match="TOKENBUDGET_THREADS"):
        threads.thread_count()


def test_reading_ahead_does_not_raise_an_error_past_the_ceiling():
    tok, text = get_tokenizer(max_run_chars=200_000), texts.PROSE + "q" * 300_000
    ceiling = tok.count(texts.PROSE) - 100
    assert tok.count(text, ceiling) == ceiling + 1
    with pytest.raises(InputTooLargeError):
        tok.count(text)


def test_ctrl_c_stops_an_endless_count(python):
    program = """
        import itertools, signal, threading, tokenbudget
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        try:
            tokenbudget.get_tokenizer().count_stream(itertools.repeat("some words " * 9999))
        except KeyboardInterrupt:
            print("stopped")
    """
    assert python(program) == "stopped"


def test_counting_works_while_the_interpreter_exits(python):
    program = """
        import atexit, tokenbudget
        tok = tokenbudget.get_tokenizer()
        atexit.register(lambda: print(tok.count(" word" * 200_000)))
    """
    assert python(program) == "200000"


FORK_DURING_A_FIRST_CALL = """
import os, signal, sys, threading, time
import tokenbudget
tok, hi = tokenbudget.get_tokenizer(), [{"role": "user", "content": "Hi"}]
def work():
    tok.fit({"a": "word " * 99}, 20)
    tok.pack({"a.py": "x = 1"}, 200)
    tokenbudget.Guard().call(dict, model="gpt-4", messages=hi)
thread, children = threading.Thread(target=work), []
thread.start()
while thread.is_alive() and len(children) < 6:
    if not (child := os.fork()):
        signal.alarm(60)
        work()
        os._exit(0)
    children.append(child)
    time.sleep(0.01)
print(len(children), sum(os.waitpid(child, 0)[1] for child in children))
"""


def test_a_child_that_is_forked_during_a_lazy_import_runs():
    printed = subprocess.check_output([sys.executable, "-c", FORK_DURING_A_FIRST_CALL], text=True)
    children, failures = map(int, printed.split())
    assert children > 0
    assert failures == 0
