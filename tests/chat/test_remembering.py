"""Counts are remembered between calls."""

import copy
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tokenbudget import count_request, fit_request
from tokenbudget._support.cache import Cache

from .. import texts, zoo
from ..builders import OPENING, step

MODELS = ["gpt-4o", "claude-sonnet-4-5"]


def history(steps):
    results = (texts.PROSE[n * 900 : n * 900 + 900] for n in range(steps))
    return [*OPENING, *(message for pair in enumerate(results) for message in step(*pair))]


def test_another_step_reads_only_what_is_new():
    tok, recorder = zoo.recorded("o200k_base")
    fit_request({"messages": history(100)}, 10_000, tokenizer=tok)
    first = recorder.chars
    recorder.sizes.clear()
    fit_request({"messages": history(101)}, 10_000, tokenizer=tok)
    assert 900 <= recorder.chars < 5000 < first / 5


@pytest.mark.parametrize("model", MODELS)
def test_a_message_that_is_changed_in_place_is_counted_again(model):
    request = {"model": model, "messages": copy.deepcopy(history(3))}
    sizes = [count_request(request).tokens]
    request["messages"][-1]["content"] += " more" * 50
    sizes.append(count_request(request).tokens)
    request["messages"][-2]["tool_calls"][0]["function"]["arguments"] = '{"a": "b c d"}'
    sizes.append(count_request(request).tokens)
    assert sizes[0] + 45 < sizes[1] < sizes[2]


@pytest.mark.parametrize("model", MODELS)
def test_no_text_is_held(model):
    text = f"A secret of {model}. " * 9
    before = sys.getrefcount(text)
    count_request({"model": model, "messages": [{"role": "user", "content": text}]})
    assert sys.getrefcount(text) == before


def test_the_memory_is_bounded_and_keeps_what_is_used():
    memory = Cache(10)
    memory.put("used", 1)
    for key in range(1000):
        memory.put(key, key)
        assert memory.get("used") == 1
    assert [key for key in range(980) if memory.get(key) is not None] == []


def size_at(steps):
    return fit_request({"model": "gpt-4o", "messages": history(steps)}, 3000).size.tokens


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forks_agree():
    with ThreadPoolExecutor(8) as threads:
        racing = list(threads.map(size_at, range(40)))
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map(size_at, range(40)) == racing == [*map(size_at, range(40))]


@pytest.mark.parametrize("model", MODELS)
def test_texts_with_the_same_bytes_are_told_apart(model):
    narrow = f"{model}, twice over. " * 40
    wide = narrow.encode().decode("utf-16-le")
    assert hash(narrow) == hash(wide)
    sizes = [
        count_request({"model": model, "messages": [{"role": "user", "content": text}]}).tokens
        for text in (narrow, wide, wide + " ")
    ]
    assert sizes[0] + 100 < sizes[1]
    assert abs(sizes[1] - sizes[2]) <= 2
