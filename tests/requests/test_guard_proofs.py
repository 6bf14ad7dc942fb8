"""A guard is shared by every conversation, so it learns only what is proved, and hides nothing."""

import asyncio
import json
import pickle
import shelve
import socket

import anthropic
import botocore.exceptions
import httpx
import openai
import pytest
import requests
from botocore.validate import ParamValidator
from google import genai

from tokenbudget import Guard, count_request, get_tokenizer, parse_overflow

from .. import provider
from ..builders import LONG, TEXTS, TURNS, check_recovered, events, gpt, say, talk, words
from ..more_shapes import CONVERSE

UNNAMED = "Your input exceeds the context window of this model."


def refusing(error, *, above=0, sent=None):
    def send(**request):
        sent is None or sent.append(request)
        if count_request(request, tokenizer="gpt-4o").tokens > above:
            raise error
        return request

    return send


def connection_error():
    with socket.create_server(("127.0.0.1", 0)) as closed:
        port = closed.getsockname()[1]
    with requests.Session() as session, pytest.raises(requests.ConnectionError) as caught:
        session.trust_env = False
        session.get(f"http://127.0.0.1:{port}/messages?access_token=a")
    return caught.value


@pytest.mark.parametrize(
    "make",
    [
        connection_error,
        lambda: TimeoutError("prompt is too long to finish: deadline exceeded, 600 tokens"),
        lambda: botocore.exceptions.ClientError(
            {"Error": {"Code": "ThrottlingException", "Message": "Input is too long for now"}},
            "Converse",
        ),
        lambda: RuntimeError({"error": {"code": 429, "message": "maximum context length is 9"}}),
    ],
)
def test_another_error_is_raised_at_once_and_teaches_nothing(make):
    guard, sent, error = Guard(), [], make()
    assert parse_overflow(error) is None
    with pytest.raises(type(error)):
        guard.call(refusing(error, sent=sent), model="gpt-4o", messages=LONG)
    assert len(sent) == 1
    assert guard.call(dict, model="gpt-4o", messages=LONG)["messages"] == LONG


@pytest.mark.parametrize(
    "hidden",
    [
        {"input": LONG, "previous_response_id": "r"},
        {"input": LONG, "conversation": "c"},
        {"input": LONG, "previous_interaction_id": "i"},
        {"input": [*LONG[:-1], say("user", [{"type": "input_file", "file_id": "f"}])]},
        {"messages": LONG, "context_management": {"edits": [{"type": "clear_tool_uses"}]}},
    ],
    ids=lambda request: [*request][-1],
)
@pytest.mark.parametrize("message", [UNNAMED, "prompt is too long: 9000 tokens > 50 maximum"])
def test_nothing_is_shrunk_or_learned_where_the_provider_holds_content(hidden, message):
    guard, sent = Guard(), []
    with pytest.raises(RuntimeError):
        guard.call(refusing(RuntimeError(message), sent=sent), model="gpt-4o", **hidden)
    guard.call(lambda **_: {"usage": {"prompt_tokens": 9000}}, model="gpt-4o", **hidden)
    assert len(sent) == 1
    assert not count_request({"model": "gpt-4o", **hidden}).exact
    assert guard.call(dict, model="gpt-4o", messages=LONG)["messages"] == LONG


def test_an_unnamed_limit_is_remembered_only_once_a_smaller_request_succeeds():
    fits, other, limit = [], [say("user", "Another."), *LONG[1:]], [0]
    guard = Guard(on_fit=fits.append)

    def send(**request):
        return refusing(RuntimeError(UNNAMED), above=limit[0])(**request)

    with pytest.raises(RuntimeError):
        guard.call(send, model="gpt-4o", messages=LONG)
    limit[0] = 3000
    fits.clear()
    guard.call(send, model="gpt-4o", messages=LONG)
    assert not fits[0].dropped
    limit[0] = 10**6
    assert 1500 < count_request(guard.call(send, model="gpt-4o", messages=other)).tokens < 3000


def test_a_refusal_below_what_was_accepted_limits_only_its_own_conversation():
    guard, other = Guard(), [say("user", "Another."), *LONG[1:]]
    guard.call(dict, model="gpt-4o", messages=other)
    guard.call(refusing(RuntimeError(UNNAMED), above=1200), model="gpt-4o", messages=LONG[:21])
    assert guard.call(dict, model="gpt-4o", messages=other)["messages"] == other


def test_one_conversations_odd_report_costs_the_others_little():
    guard = Guard(8000)
    guard.call(
        lambda **_: {"usage": {"prompt_tokens": 20_000}},
        model="gpt-4o",
        messages=[say("user", words(400))],
    )
    assert guard.call(dict, model="gpt-4o", messages=LONG)["messages"] == LONG


@pytest.mark.parametrize("option", ["on_fit", "pin", "observations"])
@pytest.mark.parametrize("kind", [ValueError, TypeError, KeyError])
@pytest.mark.parametrize("sdk", [openai.OpenAI, anthropic.Anthropic])
def test_an_exception_in_a_callback_reaches_the_caller(server, option, kind, sdk):
    def fail(_):
        raise kind("mine")

    client = Guard(500, **{option: fail}).wrap(sdk(base_url=server.url, api_key="-"))
    create = client.chat.completions.create if sdk is openai.OpenAI else client.messages.create
    with pytest.raises(kind, match="mine"):
        create(model="gpt-4o", max_tokens=9, messages=LONG)
    assert not server.heard


@pytest.mark.parametrize(
    "given", [words(1900), TEXTS[:9], [[1, 2], [3]]], ids=["text", "list", "ids"]
)
@pytest.mark.parametrize("model", ["text-embedding-3-small", "mine"])
def test_embeddings_pass_through(server, given, model):
    server.script.append((200, {"data": [{"embedding": [0.5]}]}))
    client = openai.OpenAI(base_url=server.url, api_key="-")
    Guard(100).call(client.embeddings.create, model=model, input=given)
    assert server.heard[-1]["body"]["input"] == given


def test_a_request_of_no_known_shape_passes_through():
    assert Guard(1).call(dict, model="m", prompt="Draw a ferry.") == {
        "model": "m",
        "prompt": "Draw a ferry.",
    }


def test_an_unknown_window_is_none():
    fits = []
    Guard(on_fit=fits.append).call(dict, model="mine", messages=LONG)
    assert fits[0].max_input_tokens is None
    assert "no known window" in pickle.loads(pickle.dumps(fits[0])).explain()


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("stream", [False, True])
def test_openai_with_a_client_of_httpx(server, is_async, stream):
    kind, http = (
        (openai.AsyncOpenAI, httpx.AsyncClient) if is_async else (openai.OpenAI, httpx.Client)
    )
    create = gpt(server, kind=kind, http_client=http(trust_env=False)).chat.completions.create
    if stream:  # Its first event is the overflow.
        server.script[:] = [
            (200, events(provider.refusal("", 4500))),
            (200, events({"choices": []})),
        ]

    async def ask():
        answer = await create(model="mine", messages=LONG, stream=stream)
        return [event async for event in answer] if stream else [answer]

    answer = asyncio.run(ask()) if is_async else create(model="mine", messages=LONG, stream=stream)
    assert len([*answer] if stream or is_async else [answer]) == 1
    check_recovered(server)


def test_an_old_sdk_is_told_which_version_is_needed(monkeypatch):
    monkeypatch.setattr(openai, "__version__", "2.54.0")
    with pytest.raises(TypeError, match="openai 3 or later"):
        Guard().wrap(openai.OpenAI(api_key="-"))
    monkeypatch.delattr(anthropic.Anthropic, "with_middleware")
    with pytest.raises(TypeError, match=r"anthropic 0\.108 or later"):
        Guard().wrap(anthropic.Anthropic(api_key="-"))


@pytest.mark.parametrize("is_async", [False, True])
def test_a_lazy_stream_recovers(server, is_async):
    client = genai.Client(api_key="-", http_options={"base_url": server.url})
    contents = [c | {"parts": [{"text": c["parts"][0]}]} for c in talk("gemini", TEXTS)[1]]
    request = {"model": "gemini-2.5-pro", "contents": contents}
    server.script[:] = [
        (400, provider.refusal("generateContent", 5000)),
        (200, events({"candidates": []}, {"candidates": []})),
    ]

    async def ask():
        stream = await Guard().acall(client.aio.models.generate_content_stream, **request)
        return [chunk async for chunk in stream]

    chunks = (
        asyncio.run(ask())
        if is_async
        else [*Guard().call(client.models.generate_content_stream, **request)]
    )
    assert len(chunks) == 2
    check_recovered(server)


@pytest.mark.parametrize(
    ("shape", "keys", "limit"),
    [
        ("bedrock", {"modelId": "mine"}, {"inferenceConfig": {"maxTokens": 2000}}),
        ("gemini", {"model": "mine"}, {"config": {"max_output_tokens": 2000}}),
        ("responses", {"model": "mine"}, {"max_output_tokens": 2000}),
        ("completions", {"model": "mine"}, {"max_tokens": 2000}),
    ],
)
def test_a_retry_lowers_the_output_limit_where_each_api_has_it(shape, keys, limit):
    errors = [
        RuntimeError(
            "maximum context length is 4000 tokens (9 in the messages, 4000 in the completion)"
        )
    ]

    def send(**request):
        if errors:
            raise errors.pop()
        return request

    key, messages = talk(shape, ["Hi"])
    sent = Guard().call(send, **keys, **{key: messages})
    assert sent == keys | {key: messages} | limit
    assert shape != "bedrock" or not ParamValidator().validate(sent, CONVERSE).has_errors()


def chat_with(guard, report, turns=60):
    sizes, history = [], []
    for n in range(turns):
        history.append(say("user", f"Turn {n}." + words(90 + n % 7)))

        def send(**request):
            sizes.append(count_request(request, tokenizer="gpt-4o").tokens)
            return {"usage": {"prompt_tokens": report(sizes)}}

        guard.call(send, model="mine", messages=history)
        history.append(say("assistant", words(60)))
    return sizes


@pytest.mark.parametrize("kept", [4096, 2048], ids=["drops messages", "cuts to half"])
def test_a_silent_cut_is_learned_from_the_reports(kept):
    sizes = chat_with(
        Guard(), lambda sizes: sizes[-1] if sizes[-1] <= 4096 else kept - len(sizes) % 5
    )
    assert sum(size > 4096 for size in sizes) <= 3
    assert min(sizes[30:]) > 1700


@pytest.mark.parametrize("dips", [(20,), (20, 21), (20, 22, 24)])
def test_reports_that_dip_and_grow_again_are_no_cut(dips):
    sizes = chat_with(
        Guard(), lambda sizes: 20_000 + sizes[-1] - 400 * sum(len(sizes) > at for at in dips)
    )
    assert sizes == sorted(sizes)


def test_reports_that_leave_out_a_cached_prefix_are_no_cut():
    sizes = chat_with(Guard(), lambda sizes: sizes[-1] - ([0, *sizes][-2] if len(sizes) > 9 else 0))
    assert sizes == sorted(sizes)


class Summariser:
    """It keeps every fact that it is shown."""

    def __init__(self):
        self.calls, self.fails = 0, False

    def __call__(self, text, max_tokens):
        self.calls += 1
        if self.fails:
            raise TimeoutError
        return " ".join(word for word in text.split() if word.startswith("FACT"))


FACTS = [f"{words(40)} FACT{n // 20} {words(40)}" if n % 20 == 2 else words(80) for n in range(241)]


@pytest.mark.parametrize("shape", TURNS)
def test_a_backlog_is_summarised_in_several_calls_and_outlives_a_restart(shape, tmp_path):
    key, _ = talk(shape, FACTS)
    for is_restart in (False, True):
        summarize = Summariser()
        with shelve.open(str(tmp_path / "summaries")) as store:
            guard = Guard(2000, summarize=summarize, store=store)
            sent = str(guard.call(dict, model="gpt-4o", **{key: talk(shape, FACTS)[1]}))
            assert {json.loads(value)["version"] for value in store.values()} == {1}
        assert [n for n in range(12) if f"FACT{n}" not in sent] == []
        assert summarize.calls == 0 if is_restart else summarize.calls > 9


def test_a_clock_in_the_system_text_costs_no_summary():
    guard = Guard(2000, summarize=(summarize := Summariser()))
    history = talk("completions", FACTS[:41])[1]
    guard.call(dict, model="gpt-4o", messages=[say("system", "It is 9:10."), *history])
    first = summarize.calls
    for minute in range(11, 28):
        guard.call(dict, model="gpt-4o", messages=[say("system", f"It is 9:{minute}."), *history])
    assert summarize.calls == first > 0


def test_a_failed_call_leaves_the_last_good_summary():
    guard, history = (
        Guard(2000, summarize=(summarize := Summariser())),
        talk("completions", FACTS)[1],
    )
    guard.call(dict, model="gpt-4o", messages=history[:41])
    summarize.fails = True
    note = guard.call(dict, model="gpt-4o", messages=history[:81])["messages"][0]["content"]
    assert "FACT0" in note
    assert note.endswith("earlier messages]")


def test_vertex_counts_no_frames():
    from google.genai import types

    contents = [types.UserContent("When is the ferry?"), types.ModelContent("Six.")]
    texts = sum(map(get_tokenizer("gemini-3-pro-preview").count, ["When is the ferry?", "Six."]))
    for host in ("vertex_ai/", "google-vertex:"):
        request = {"model": f"{host}gemini-3-pro-preview", "contents": contents}
        assert count_request(request).tokens == texts
    assert count_request({"model": "gemini-3-pro-preview", "contents": contents}).tokens > texts


def test_a_makers_retired_model_is_never_tried_on_the_hub():
    assert get_tokenizer("xai/grok-3-mini").context_window == 131_072
