"""The messages, texts and checks that several test files share."""

import base64
import bz2
import gzip
import io
import json
import lzma
import re
import sys
from itertools import pairwise
from pathlib import Path

import openai
import zstandard
from langchain_core.messages import AIMessage, HumanMessage
from PIL import Image
from pydantic_ai import messages as pai

from tokenbudget import (
    Guard,
    count_request,
    fit_request,
)

from . import texts, zoo
from .more_shapes import EVERY_SHAPE
from .provider import WINDOW

ROOT = Path(__file__).parent.parent


def words(n, word="one"):
    return f" {word}" * n


def assert_is_cut_from(text, result, keep, marker):
    edges = texts.grapheme_edges(text)
    shapes = (
        text[:head] + mark + text[tail:]
        for head in (edges if keep != "tail" else [0])
        if result.startswith(text[:head])
        for mark in {marker, ""}
        if (tail := len(text) - len(result) + head + len(mark)) in edges and tail >= head
        if keep != "head" or tail == len(text)
    )
    assert result in shapes


CRLF = texts.SAMPLE.replace("\n", "\r\n")

SAVED = {
    "plain": texts.SAMPLE.encode(),
    "bom": texts.SAMPLE.encode("utf-8-sig"),
    "crlf": CRLF.encode(),
    "cr": texts.SAMPLE.replace("\n", "\r").encode(),
    "utf16": CRLF.encode("utf-16"),
    "utf16be": ("\ufeff" + texts.SAMPLE).encode("utf-16-be"),
    "utf32": texts.SAMPLE.encode("utf-32"),
    "gzip": gzip.compress(CRLF.encode("utf-16")),
    "xz": lzma.compress(texts.SAMPLE.encode()),
    "bzip2": bz2.compress(CRLF.encode("utf-8-sig")),
    "zstd": zstandard.compress(texts.SAMPLE.encode()),
    "gzip members": gzip.compress(texts.SAMPLE.encode()[:1999])
    + gzip.compress(texts.SAMPLE.encode()[1999:]),
}


def count(text):
    return zoo.counter("cl100k_base")(text)


def say(role, content):
    return {"role": role, "content": content}


COMMAND = [sys.executable, "-m", "tokenbudget"]


def is_faithful_without_marks(part, whole):
    try:
        assert_faithful(part, whole, marks=False)
    except AssertionError:
        return False
    return True


def assert_faithful(part, whole, marks=True):
    """`part` is `whole` with things left out, and with `marks` it says so."""
    assert type(part) is type(whole)
    if isinstance(whole, str) and part != whole:
        assert part.endswith("…") or not marks
        kept = part[:-1] if marks else part
        assert whole.startswith(kept)
        assert len(kept) in texts.grapheme_edges(whole[: len(kept) + 50])
    elif isinstance(whole, list) and marks:
        at = 0
        for item in part:
            gap = re.fullmatch(r"… (\d+) more", str(item))
            if not gap:
                assert_faithful(item, whole[at])
            at += int(gap[1]) if gap else 1
        assert at == len(whole)
    elif isinstance(whole, list):
        originals = iter(whole)  # Each item stands for a later one than the item before it.
        for item in part:
            assert any(is_faithful_without_marks(item, original) for original in originals)
    elif isinstance(whole, dict):
        kept = [key for key in whole if key in part]
        cut = marks and len(kept) < len(whole)
        assert list(part) == kept + ["…"] * cut
        assert not cut or part["…"] == f"{len(whole) - len(kept)} more"
        for key in kept:
            assert_faithful(part[key], whole[key], marks)
    elif not isinstance(whole, str):
        assert part == whole


TASK = "Fix the ferry timetable."

#: How each format writes plain turns, with the key of its list.
TURNS = {
    "completions": ("messages", say),
    "responses": ("input", lambda role, text: say(role, text) | {"type": "message"}),
    "anthropic": ("messages", lambda role, text: say(role, [{"type": "text", "text": text}])),
    "bedrock": ("messages", lambda role, text: say(role, [{"text": text}])),
    "gemini": ("contents", lambda r, t: {"role": r.replace("assistant", "model"), "parts": [t]}),
    "langchain": ("messages", lambda r, t: (HumanMessage if r == "user" else AIMessage)(t)),
    "pydantic_ai": (
        "messages",
        lambda role, text: (
            pai.ModelRequest([pai.UserPromptPart(text)])
            if role == "user"
            else pai.ModelResponse([pai.TextPart(text)])
        ),
    ),
}


def talk(shape, texts):
    key, write = TURNS[shape]
    return key, [write(("user", "assistant")[n % 2], text) for n, text in enumerate(texts)]


PLAIN = {"say": None, "think": False, "nudge": False}


def with_results(shape, results):
    build, _, key, model = EVERY_SHAPE[shape]
    return build([(TASK, [PLAIN | {"results": [result]} for result in results])]), model, key


TEXTS = [f"Turn {n}." + words(60) for n in range(61)]

LONG, SHORT = talk("completions", TEXTS)[1], [say("user", "Hi")]


def check_recovered(server, tries=2):
    *refused, last = (each["size"] for each in server.heard)
    assert 0 < len(refused) < tries
    assert min(refused) > WINDOW >= last > WINDOW / 3
    assert refused == sorted({*refused}, reverse=True)


def events(*bodies):
    return "".join(f"data: {json.dumps(body)}\n\n" for body in bodies)


def gpt(server, guard=None, kind=openai.OpenAI, **options):
    return (guard or Guard()).wrap(kind(base_url=server.url, api_key="-", **options))


def data_url(size, kind="PNG", **options):
    Image.new("RGB", size).save(buffer := io.BytesIO(), kind, **options)
    return f"data:image/{kind.lower()};base64,{base64.b64encode(buffer.getvalue()).decode()}"


OPENING = [say("system", "Be brief."), say("user", "Fix the build.")]


def fitted(messages, budget, model="gpt-4o", key="messages", **options):
    request = {"model": model, key: messages}
    fit = fit_request(request, budget, **options)
    assert fit.size == count_request(fit.request)
    assert fit.size.tokens <= budget
    return fit, fit.request[key]


def step(n, result):
    call = {"id": f"c{n}", "type": "function", "function": {"name": "run", "arguments": "{}"}}
    answer = {"role": "tool", "tool_call_id": f"c{n}", "content": result}
    return [say("assistant", None) | {"tool_calls": [call]}, answer]


def steps(size, result):
    return [message for n in range(size) for message in step(n, result)]


def use(result):
    call = {"type": "tool_use", "id": "t", "name": "run", "input": {}}
    return [
        say("assistant", [call]),
        say("user", [{"type": "tool_result", "tool_use_id": "t", "content": result}]),
    ]


def without_note(messages):
    added = ("earlier message", "(Earlier messages were removed.)", "(Noted.)")
    return [message for message in messages if not any(text in str(message) for text in added)]


HELLO = [{"role": "user", "content": "hello"}]

PLACE = {
    "type": "object",
    "properties": {"city": {"type": "string", "description": "A city"}},
    "required": ["city"],
}

TOOL = {
    "type": "function",
    "function": {"name": "weather", "description": "Look it up", "parameters": PLACE},
}


def exchange(arguments='{"city":"Oslo"}', content=None):
    call = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": arguments}}
    return [
        {"role": "assistant", "content": content, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "Rain all day"},
    ]


def templated(pretrained, messages, **options):
    return len(
        pretrained.apply_chat_template(messages, add_generation_prompt=True, **options)["input_ids"]
    )


LOG = "".join(f"line {n}: compiled module\n" for n in range(700)) + "ERROR: disk full"


def check(name, text, chunks, limit, overlap):
    count, bare = zoo.counter(name, add_special_tokens=True), zoo.counter(name)
    assert (chunks[0].start, chunks[-1].end) == (0, len(text)) if text else not chunks
    for chunk in chunks:
        assert chunk.text == text[chunk.start : chunk.end] != ""
        assert chunk.tokens == count(chunk.text) <= limit
    edges = texts.grapheme_edges(text)
    for first, second in pairwise(chunks):
        assert first.start < second.start <= first.end < second.end
        assert bare(text[second.start : first.end]) <= overlap
        assert overlap or second.start == first.end
        for cut in {first.end, second.start} - edges:
            grapheme = text[max(e for e in edges if e < cut) : min(e for e in edges if e > cut)]
            assert count(grapheme) > limit
