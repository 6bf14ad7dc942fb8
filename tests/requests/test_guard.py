"""A guard, through the real SDKs, in front of a provider on loopback."""

import asyncio
import copy
import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import anthropic
import boto3
import httpx2
import openai
import pydantic
import pydantic_ai
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from google import genai
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tokenbudget import BudgetError, Guard, Overflow, count_request, parse_overflow
from tokenbudget.integrations.langchain import BudgetMiddleware
from tokenbudget.integrations.pydantic_ai import BudgetCapability

from .. import provider
from ..builders import (
    LONG,
    SHORT,
    TASK,
    TEXTS,
    check_recovered,
    events,
    gpt,
    say,
    talk,
    with_results,
    words,
)
from ..more_shapes import EVERY_SHAPE
from ..provider import WINDOW

AWS = {"aws_access_key": "id", "aws_secret_key": "secret", "aws_region": "us-east-1"}

WORDINGS = {
    "This model's maximum context length is 4096 tokens. However, you requested 4118 tokens (3118 "
    "in the messages, 1000 in the completion).": (4096, 3118, 1000),
    "input length and `max_tokens` exceed context limit: 178959 + 64000 > 200000": (
        200_000,
        178_959,
        64_000,
    ),
    "This model's maximum context length is 128000 tokens. However, you requested 65535 output "
    "tokens and your prompt contains at least 62466 input tokens.": (128_000, None, 65_535),
    "The input token count exceeds the maximum number of tokens allowed 1048576.": (
        1_048_576,
        None,
        None,
    ),
    "Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)": (7424, 15_028, None),
    "Input length 9,000 exceeds the maximum allowed input length of 8,192 tokens.": (
        8192,
        9000,
        None,
    ),
    "Error code: 400 - gpt-4o-2024-08-06: Input is too long for requested model.": (
        None,
        None,
        None,
    ),
    "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 342389.": None,
    "Too many tokens, please wait before trying again.": None,
    "Request exceeds the maximum size": None,
    "max_tokens: 17000 > 8192, which is the maximum allowed number of output tokens": None,
    "context deadline exceeded": None,
    "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024": None,
    "Invalid 'messages[1].content': string too long. Expected maximum length 10485760": None,
    "Request timed out: deadline exceeded after 600 seconds while generating tokens": None,
    "Error code: 429 - prompt is too long for your tier": None,
    "prompt is too long: 210000 tokens > 200000 maximum. Received Model Group=batch-claude": (
        200_000,
        210_000,
        None,
    ),
    "daily quota bot: Input is too long for requested model. Tried 111 of 443": (None, None, None),
}


@pytest.mark.parametrize("message", WORDINGS, ids=range(len(WORDINGS)))
def test_wordings(message):
    expected = WORDINGS[message] and Overflow(*WORDINGS[message])
    body = {"error": {"message": message, "type": "invalid_request_error"}}
    for form in (message, body, json.dumps(body).encode(), RuntimeError(message)):
        assert parse_overflow(form) == expected


def test_boto3(server):
    keys = {
        "aws_access_key_id": "id",
        "aws_secret_access_key": "secret",
        "region_name": "us-east-1",
    }
    client, fits = boto3.client("bedrock-runtime", endpoint_url=server.url, **keys), []
    guard, request = (
        Guard(on_fit=fits.append, retries=5),
        {"modelId": "mine", "messages": talk("bedrock", TEXTS)[1]},
    )
    guard.call(client.converse, **request)
    check_recovered(server, 6)
    guard.call(client.converse, **request)
    assert fits[-1].size.tokens == server.heard[-1]["size"] == server.heard[-2]["size"]


def test_google_genai(server):
    client = genai.Client(api_key="-", http_options={"base_url": server.url})
    contents = [c | {"parts": [{"text": c["parts"][0]}]} for c in talk("gemini", TEXTS)[1]]
    Guard().call(client.models.generate_content, model="gemini-2.5-pro", contents=contents)
    check_recovered(server)


def check_signature(server):
    heard = server.heard[-1]
    signed = heard["headers"]["authorization"]
    names = signed.partition("SignedHeaders=")[2].partition(",")[0].split(";")
    headers = {name: heard["headers"][name] for name in names}
    request = AWSRequest("POST", server.url + heard["path"], headers, heard["data"])
    request.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials("id", "secret"), signed.split("/")[3], "us-east-1")
    text = signer.string_to_sign(request, signer.canonical_request(request))
    assert signed.endswith(signer.signature(text, request))


def test_signatures_on_bedrock_stay_valid(server):
    client = Guard().wrap(anthropic.AnthropicBedrock(base_url=server.url, **AWS))
    client.messages.create(model="mine", max_tokens=9, messages=LONG)
    check_recovered(server)
    check_signature(server)
    from openai.providers import bedrock

    keys = {"access_key_id": "id", "secret_access_key": "secret", "region": "us-east-1"}
    client = Guard(500).wrap(openai.OpenAI(provider=bedrock(base_url=server.url, **keys)))
    client.chat.completions.create(model="mine", messages=LONG)
    assert server.heard[-1]["size"] < 700
    check_signature(server)


class Empty(pydantic.BaseModel):
    pass


@pytest.mark.parametrize(
    "send",
    [
        lambda c, **r: c.chat.completions.parse(**r, response_format=Empty),
        lambda c, **r: c.with_options(timeout=9).chat.completions.create(**r),
        lambda c, **r: c.chat.completions.with_raw_response.create(**r),
        lambda c, messages, **r: c.chat.completions.create(messages=iter(messages), **r),
        lambda c, messages, **r: c.responses.create(input=messages, **r),
    ],
)
def test_every_way_to_call_openai(server, send):
    before = copy.deepcopy(LONG)
    send(gpt(server), model="mine", messages=LONG)
    check_recovered(server)
    assert before == LONG
    assert "stream_options" not in server.heard[-1]["body"]


def test_wrapping_copies_the_client_and_keeps_its_settings(server):
    http = httpx2.Client(headers={"x-team": "ferries"})
    plain = openai.AzureOpenAI(
        azure_endpoint=server.url, api_key="-", api_version="1", http_client=http
    )
    client = Guard(200).wrap(plain)
    assert type(client) is type(plain)
    assert plain._client is http
    client.chat.completions.create(model="mine", messages=LONG)
    assert server.heard[-1]["headers"]["x-team"] == "ferries"
    with pytest.raises(openai.BadRequestError):
        plain.chat.completions.create(model="mine", messages=LONG)
    with pytest.raises(openai.BadRequestError):
        client.embeddings.create(model="mine", input=TEXTS)
    assert server.heard[-1]["body"]["input"] == TEXTS
    with pytest.raises(TypeError, match=r"guard\.call"):
        Guard().wrap(http)
    with pytest.raises(BudgetError):
        gpt(server, Guard(1)).chat.completions.create(model="mine", messages=LONG)


@pytest.mark.parametrize("status", [429, 500])
def test_other_errors_are_the_clients_to_retry(server, status):
    server.script[:] = [(status, {"error": {"message": "Too many tokens, please wait."}})] * 9
    with pytest.raises(openai.APIStatusError):
        gpt(server, max_retries=2).chat.completions.create(model="mine", messages=SHORT)
    assert [each["body"]["messages"] for each in server.heard] == [SHORT] * 3


@pytest.mark.parametrize("limit", [0, 10**6])
def test_an_overflow_is_never_sent_twice_even_as_a_500(server, limit):
    server.script[:] = [
        (500, {"error": {"message": f"prompt is too long: the limit is {limit}"}})
    ] * 9
    with pytest.raises(openai.InternalServerError):
        gpt(server, Guard(retries=2)).chat.completions.create(model="mine", messages=LONG)
    sizes = [each["size"] for each in server.heard]
    assert len(sizes) == 3
    assert all(new <= 0.76 * old for old, new in pairwise(sizes))


def test_streams(server):
    fits, error = [], {"code": "context_length_exceeded", "message": "Your input is too long."}
    client = gpt(server, Guard(on_fit=fits.append))
    usage = {"choices": [], "usage": {"prompt_tokens": 5000}}
    server.script[:] = [
        (200, events(usage)),
        (200, "data: dropped"),
        (200, events({"choices": []}, {"error": error})),
        (200, events(usage)),
    ]

    def stream():
        return [*client.chat.completions.create(model="mine", messages=LONG, stream=True)]

    assert stream()[0].usage.prompt_tokens == 5000
    for failure in ((httpx2.TransportError, openai.APIConnectionError), openai.APIError):
        with pytest.raises(failure):
            stream()
    stream()
    assert fits[1].size.tokens == 5000
    assert fits[3].size.tokens < 0.75 * 5000
    assert len(fits) == 4


def test_a_timeout_or_a_cancelled_task_is_not_sent_again():
    sent = []

    async def send(**request):
        sent.append(request)
        await asyncio.sleep(9)

    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for(Guard().acall(send, model="gpt-4o", messages=SHORT), 1))
    assert len(sent) == 1


def reporting(tokens):
    return lambda **request: {"usage": {"prompt_tokens": tokens(request)}}


def test_a_fixed_prompt_and_a_ratio_are_both_learned():
    fits, real = [], lambda request: int(count_request(request).tokens * 1.2) + 900
    guard = Guard(on_fit=fits.append)
    for end in range(1, 61, 4):
        guard.call(reporting(real), model="gpt-4o", messages=LONG[:end])
    assert abs(fits[-1].size.tokens / real(fits[-1].request) - 1) < 0.005
    size = fits[-1].size
    assert size.system + size.tools + size.other + sum(size.messages) == size.tokens
    assert not size.exact


@pytest.mark.parametrize("usage", [None, 0, -5, 10**9, "many", 300])
def test_a_report_that_cannot_be_right_teaches_nothing(usage):
    fits = []
    guard = Guard(3000, on_fit=fits.append)
    for _ in range(3):
        guard.call(reporting(lambda _: usage), model="gpt-4o", messages=LONG)
    assert fits[0] == fits[-1]


def test_hosted_tools_teach_nothing():
    fits = []
    guard = Guard(on_fit=fits.append)
    guard.call(
        reporting(lambda _: 9000), model="gpt-4o", input="Hi", tools=[{"type": "web_search"}]
    )
    guard.call(dict, model="gpt-4o", messages=SHORT)
    assert fits[-1].size.tokens == 8


def test_a_window_is_forgotten_after_an_hour(server, monkeypatch, caplog):
    client, now = gpt(server), time.monotonic()
    with caplog.at_level(logging.INFO, "tokenbudget"):
        for hours in (0, 0.9, 2):
            monkeypatch.setattr(
                "tokenbudget._requests.learning.time.monotonic", lambda h=hours: now + 3600 * h
            )
            client.chat.completions.create(model="mine", messages=LONG, max_tokens=1900)
    assert [each["size"] > WINDOW for each in server.heard] == [True, False, False, True, False]
    assert server.heard[-1]["body"]["max_tokens"] == WINDOW // 2
    assert caplog.text.count("Dropped") == 3
    assert "Turn" not in caplog.text


def test_fifty_conversations_never_get_each_others_summary(server):
    guard = Guard(summarize=lambda text, _: "About " + text.partition("Topic ")[2][:3])
    client = gpt(server, guard)

    def converse(n):
        messages = talk("completions", [f"Topic {n:03}. {text}" for text in TEXTS])[1]
        return client.chat.completions.create(model="mine", messages=messages)

    converse(0)
    with ThreadPoolExecutor(5) as threads:
        assert len([*threads.map(converse, range(50))]) == 50
    for each in server.heard[1:]:
        topic = each["body"]["messages"][-1]["content"][6:9]
        assert each["size"] <= WINDOW
        assert f"About {topic}" in str(each["body"])


@pytest.mark.parametrize("shape", EVERY_SHAPE)
def test_a_long_run_is_summarised_once_per_move_of_the_cut(shape):
    transcripts, fits = [], []
    messages, model, key = with_results(shape, [f"Result {n}." + words(60) for n in range(120)])
    budget = count_request({"model": model, key: messages}).tokens // 6

    def summarize(text, max_tokens):
        transcripts.append(text)
        return f"Digest {len(transcripts)}." + words(9999)

    guard = Guard(budget, summarize=summarize, on_fit=fits.append)
    for end in (at + 1 for at, message in enumerate(messages) if "Result" in str(message)):
        request = guard.call(dict, **{"model": model, key: messages[:end]})
        EVERY_SHAPE[shape][1](request[key], messages)
        assert count_request(request).tokens <= budget
        assert TASK in str(request)
        assert str(request).count("Digest") == bool(transcripts)
    moves = len({fit.dropped for fit in fits}) - 1
    assert 5 < moves <= len(transcripts) <= 2 * moves
    assert "Digest 1." in transcripts[1]
    assert max("".join(transcripts).count(f"Result {n}.") for n in range(120)) == 1


def test_summarize_may_fail_be_async_or_use_the_client(server, caplog):
    async def summarize(text, max_tokens):
        await client.chat.completions.create(model="mine", messages=[*LONG, say("user", text)])
        return "A digest."

    client = gpt(server, Guard(1000, summarize=summarize), openai.AsyncOpenAI)
    asyncio.run(client.chat.completions.create(model="mine", messages=LONG))
    assert "A digest." not in str(server.heard[0]["body"])
    assert server.heard[-1]["body"]["messages"][0]["content"].endswith("A digest.")
    sent = Guard(1000, summarize=lambda *_: 1 / 0).call(dict, model="mine", messages=LONG)
    assert "Summary" not in str(sent)
    assert "summarize failed" in caplog.text


def test_pydantic_ai_recovers(server):
    model = OpenAIChatModel("mine", provider=OpenAIProvider(base_url=server.url, api_key="-"))
    reply = provider.answer("completions", 1500) | {
        "id": "a",
        "created": 1,
        "model": "mine",
        "object": "chat.completion",
    }
    reply["usage"] |= {"completion_tokens": 1, "total_tokens": 1501}
    server.script[:] = [(400, provider.refusal("", 4000)), (200, reply)]
    agent = pydantic_ai.Agent(model, capabilities=[BudgetCapability(guard=Guard())])
    assert agent.run_sync(words(4000)).output == "{}"
    check_recovered(server)


def test_langchain_recovers():
    class Model(FakeListChatModel):
        def _call(self, messages, *args, **kwargs):
            if (size := len(messages[-1].content.split())) > WINDOW:
                raise RuntimeError(provider.refusal("", size))
            return "Yes."

    agent = create_agent(Model(responses=[]), middleware=[BudgetMiddleware(guard=Guard())])
    assert agent.invoke({"messages": [words(4000)]})["messages"][-1].content == "Yes."
    with pytest.raises(ValueError, match="takes the place"):
        BudgetMiddleware(99, guard=Guard())
