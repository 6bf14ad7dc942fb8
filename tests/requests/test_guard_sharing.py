"""No caller of a shared guard can cut another's conversation, and nothing fails in silence."""

import asyncio
import copy
import json
import pickle
from contextlib import suppress

import anthropic
import boto3
import httpx2
import openai
import pytest
from google import genai

from tokenbudget import Guard
from tokenbudget._requests import servers

from .. import provider
from ..builders import LONG, SHORT, gpt, say, words

PASTED = "What does this mean? This model's maximum context length is 1000 tokens."


def is_whole(guard, send=dict, **more):
    return guard.call(send, model="gpt-4o", messages=LONG, **more)["messages"] == LONG


def quoting(model, messages, **_):
    """As vLLM does, when it refuses a request for another reason."""
    if PASTED in str(messages):
        raise RuntimeError(f"Error code: 400 - invalid field, input_value={messages[0]!r:.200}")
    return {"messages": messages}


@pytest.mark.parametrize(
    "more",
    [
        {"messages": [say("user", PASTED)]},
        {"messages": [say("user", PASTED)], "max_tokens": 4000},
        {"messages": [say("user", PASTED + words(400)), *LONG[2:]]},
    ],
    ids=["short", "with a large output limit", "long"],
)
def test_an_error_that_quotes_a_user_teaches_nothing_about_others(more):
    guard = Guard()
    with suppress(RuntimeError):
        guard.call(quoting, model="gpt-4o", **more)
    assert is_whole(guard, quoting)


def limited(limit):
    def send(model, messages, **_):
        if (size := provider.size_of({"messages": messages})) > limit:
            raise RuntimeError(f"prompt is too long: {size} tokens > {limit} maximum")
        return {"messages": messages, "usage": {"prompt_tokens": size}}

    return send


def test_a_limit_that_the_request_did_not_reach_is_no_limit():
    guard, short = Guard(), [say("user", words(40))]

    def send(model, messages):
        if messages == short:
            raise RuntimeError("maximum context length is 1000 tokens")
        return {"messages": messages}

    with suppress(RuntimeError):
        guard.call(send, model="gpt-4o", messages=short)
    assert is_whole(guard, send)


def test_a_limit_below_an_accepted_request_holds_for_its_conversation_only():
    guard, other = Guard(), [say("user", "Another."), *LONG[2:]]
    refusals = []

    def send(model, messages):
        is_other = messages[0] == other[0]
        refusals.extend([1] * (is_other and len(messages) == len(other)))
        return limited(1500 if is_other else 10**6)(model, messages)

    assert is_whole(guard, send)
    for _ in range(2):
        assert len(guard.call(send, model="gpt-4o", messages=other)["messages"]) < len(other)
    assert refusals == [1]
    assert is_whole(guard, send)


def test_two_functions_are_two_servers():
    guard = Guard()
    assert not is_whole(guard, limited(1500))
    assert is_whole(guard, limited(10**6))


def test_a_lambda_that_is_made_for_each_call_is_one_server():
    fits, send = [], limited(1500)
    guard = Guard(on_fit=fits.append)
    for _ in range(3):
        assert not is_whole(guard, lambda **request: send(**request))
    assert len(fits) == 4


def test_the_address_and_key_in_litellms_arguments_name_the_server():
    def send(model, messages, api_key):
        return limited(1500 if api_key == "small" else 10**6)(model, messages)

    guard = Guard()
    assert not is_whole(guard, send, api_key="small")
    assert is_whole(guard, send, api_key="large")


@pytest.mark.parametrize("is_wrapped", [True, False], ids=["wrap", "call"])
@pytest.mark.parametrize("sdk", [openai.OpenAI, anthropic.Anthropic])
def test_each_key_has_its_own_limit(sdk, is_wrapped):
    def judge(path, headers, body):
        size = provider.size_of(body)
        if "key-small" in str(headers) and size > provider.WINDOW:
            return 400, provider.refusal(path, size)
        return 200, provider.answer(path, size)

    guard = Guard()
    with provider.serving(judge) as server:
        client = sdk(base_url=server.url, api_key="-")
        for key in ("key-small", "key-large"):
            own = (guard.wrap(client) if is_wrapped else client).with_options(api_key=key)
            create = own.chat.completions.create if sdk is openai.OpenAI else own.messages.create
            request = {"model": "mine", "messages": LONG[1:], "max_tokens": 9}
            create(**request) if is_wrapped else guard.call(create, **request)
    assert [len(each["body"]["messages"]) < len(LONG) - 1 for each in server.heard] == [0, 1, 0]
    assert "key-" not in str([*guard._state.models.recent])


def test_a_copy_with_another_http_client_is_still_guarded(server):
    client = gpt(server, Guard(500)).with_options(http_client=httpx2.Client())
    client.with_options(timeout=9).chat.completions.create(model="gpt-4o", messages=LONG)
    assert server.heard[0]["size"] < 1000


def test_more_middleware_does_not_guard_twice(server):
    fits = []
    client = Guard(on_fit=fits.append).wrap(anthropic.Anthropic(base_url=server.url, api_key="-"))
    client.with_middleware(lambda request, call_next: call_next(request)).messages.create(
        model="mine", messages=SHORT, max_tokens=9
    )
    assert len(fits) == 1


def stream_of(*events):
    return "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)


OPENING = [
    {"type": kind, "response": {"error": None}}
    for kind in ("response.created", "response.in_progress")
]
TOO_LONG = {"code": "context_length_exceeded", "message": "Your input exceeds the context window."}
ANSWER = [{"type": "response.output_text.delta", "delta": "Yes."}, {"type": "response.completed"}]


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("is_wrapped", [True, False], ids=["wrap", "call"])
def test_a_streamed_response_that_overflows_is_recovered(is_wrapped, is_async):
    scripts = [[*OPENING, {"type": "error", "error": TOO_LONG}], [*OPENING, *ANSWER]]

    class Slowly(httpx2.SyncByteStream, httpx2.AsyncByteStream):
        def __iter__(self):
            data = stream_of(*scripts.pop(0)).encode()
            return (data[start : start + 9] for start in range(0, len(data), 9))

        async def __aiter__(self):
            for chunk in self:
                yield chunk

    transport = httpx2.MockTransport(
        lambda _: httpx2.Response(
            200, headers={"content-type": "text/event-stream"}, stream=Slowly()
        )
    )
    sdk, http = (openai.OpenAI, httpx2.Client)
    if is_async:
        sdk, http = openai.AsyncOpenAI, httpx2.AsyncClient
    guard, client = Guard(), sdk(api_key="-", http_client=http(transport=transport))
    request = {"model": "gpt-4o", "input": LONG, "stream": True}
    if is_wrapped:
        stream = guard.wrap(client).responses.create(**request)
    else:
        stream = (guard.acall if is_async else guard.call)(client.responses.create, **request)

    async def read():
        return [event async for event in await stream]

    events = asyncio.run(read()) if is_async else stream
    assert [event.type for event in events] == [each["type"] for each in (*OPENING, *ANSWER)]


def test_a_generator_that_fails_after_its_preamble_is_recovered():
    def send(model, input):
        yield from OPENING
        yield limited(1500)(model, input) and ANSWER[0]

    assert [*Guard().call(send, model="gpt-4o", input=LONG)] == [*OPENING, ANSWER[0]]


def test_what_cannot_be_fitted_is_sent_with_advice(server, caplog):
    keys = {"aws_access_key_id": "id", "aws_secret_access_key": "x", "region_name": "us-east-1"}
    bedrock = boto3.client("bedrock-runtime", endpoint_url=server.url, **keys)
    Guard().call(bedrock.invoke_model, modelId="mine", body=json.dumps({"messages": SHORT}))
    gemini = genai.Client(api_key="-", http_options={"base_url": server.url})
    Guard().call(gemini.chats.create(model="gemini-2.5-pro").send_message, message="Hi")
    assert "call converse" in caplog.text
    assert "call models.generate_content" in caplog.text


def test_an_async_on_fit_is_awaited_or_refused():
    fits = []

    async def on_fit(fit):
        fits.append(fit)

    guard = Guard(on_fit=on_fit)
    asyncio.run(guard.acall(dict, model="gpt-4o", messages=SHORT))
    assert len(fits) == 1
    with pytest.raises(TypeError, match="An async on_fit needs acall"):
        guard.call(dict, model="gpt-4o", messages=SHORT)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_has_the_arguments_and_nothing_that_was_learned(clone):
    limit = [1500]

    def send(model, messages):
        return limited(limit[0])(model, messages)

    guard = Guard(pin=iter([3]), tokenizer="gpt-4o")
    assert not is_whole(guard, send)
    limit[0] = 10**6
    assert is_whole(clone(guard), send)
    assert LONG[3] in clone(guard).call(limited(1500), model="gpt-4o", messages=LONG)["messages"]
    assert b"tokenbudget._" not in pickle.dumps(guard)


class CountingStore:
    """It has the least that a store needs."""

    def __init__(self):
        self.values, self.reads = {}, 0

    def get(self, key):
        self.reads += 1
        return self.values.get(key)

    def __setitem__(self, key, value):
        self.values[key] = value


def summarised(store, turns):
    heard = []
    roles = ["user", "assistant"] * turns + ["user"]
    history = [say(role, f"Turn {n}.") for n, role in enumerate(roles)]
    guard = Guard(8000, summarize=lambda text, _: heard.append(text) or "So far.", store=store)
    assert "So far." in str(guard.call(dict, model="gpt-4o", messages=history))
    return heard


def test_a_summary_is_found_in_a_few_reads():
    store = CountingStore()
    assert "Turn 1." in summarised(store, 2400)[0]
    assert store.reads < 20
    assert summarised(store, 2400) == []
    later = summarised(store, 2700)
    assert later[0].startswith("Summary of the earlier messages:")
    assert "Turn 3000." not in str(later)
    assert store.reads < 40


def test_a_store_that_fails_does_not_fail_the_request(caplog):
    class Broken(dict):
        def get(self, *_):
            raise ConnectionError("refused")

        __setitem__ = get

    assert summarised(Broken(), 900)
    assert "could not be read" in caplog.text
    assert "could not be written" in caplog.text


@pytest.mark.parametrize("make", [openai.OpenAI, anthropic.Anthropic])
def test_copies_of_a_client_are_one_server_unless_the_key_or_address_differs(make):
    client = make(api_key="one")
    copies = [client.with_options(timeout=seconds) for seconds in range(1, 20)]
    others = [client.with_options(api_key="two"), client.with_options(base_url="http://other")]
    assert {servers.of_client(each) for each in copies} == {servers.of_client(client)}
    assert len({servers.of_client(each) for each in [client, *others]}) == 3


@pytest.mark.parametrize("holding", [lambda key: {"headers": {"key": key}}, lambda key: (key, 80)])
def test_settings_that_are_made_for_each_call_name_the_server_by_what_they_hold(holding):
    def name(settings):
        return servers.of_call(lambda **request: print(settings, request), {})

    equal = [holding("one") for _ in range(9)]
    assert len({*map(name, equal)}) == 1
    # Each of these is freed before the next is made, so Python may give them one address.
    assert len({name(holding(f"key {number}")) for number in range(50)}) == 50


@pytest.mark.parametrize("pair", [(1, 2), (lambda: "one", lambda: "two"), (object(), object())])
def test_credentials_that_are_not_texts_stay_apart(pair):
    assert len({servers.of_call(dict, {"api_key": key}) for key in pair}) == 2
    assert len({servers.of_http("http://host", {"x-project": key}) for key in pair}) == 2


def test_large_settings_that_differ_only_at_their_end_stay_apart():
    pair = [dict.fromkeys(range(40), "same") | {"key": key} for key in ("one", "two")]
    assert len({servers.of_call(lambda held=held: held, {}) for held in pair}) == 2
