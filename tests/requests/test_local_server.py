"""The real llama-server judges counts by template, and a guard in front of the real SDKs."""

import asyncio
import json
from itertools import pairwise
from statistics import mean

import anthropic
import httpx2
import openai
import pytest
from transformers import AutoTokenizer

from tokenbudget import Guard, TextTokenizer, count_request, fit_request

from .. import llama, zoo
from ..builders import say
from ..condense_samples import noise

pytestmark = pytest.mark.xdist_group("llama-server")
# SmolLM2's own template leaves tools and calls out.
TEMPLATE = (
    "{% if tools %}<|im_start|>system\n{{ tools | tojson }}<|im_end|>\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content or '' }}"
    "{% for c in m.tool_calls or [] %}<tool_call>{{ c.function.name }}"
    "{{ c.function.arguments | tojson }}</tool_call>{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    (folder / "chat.jinja").write_text(TEMPLATE)
    with llama.serving(folder, "--chat-template-file", folder / "chat.jinja") as url:
        yield url


@pytest.fixture(scope="module")
def smol():
    return TextTokenizer(AutoTokenizer.from_pretrained(zoo.SMOL, chat_template=TEMPLATE))


def tool(**function):
    return {"type": "function", "function": function}


SCHEMA = {"type": "object", "properties": {"code": {"type": "string"}}}
CALL = tool(name="run", arguments=json.dumps({"code": 'print("a")\nprint("b")'})) | {"id": "c"}
ANSWERED = [
    say("assistant", "") | {"tool_calls": [CALL]},
    say("tool", "ok") | {"tool_call_id": "c"},
]
HELLO = [say("user", "When is the ferry? Привет!")]
REQUESTS = {
    "plain": (
        True,
        {"messages": [say("system", "Be brief."), *HELLO, say("assistant", "6"), *HELLO]},
    ),
    "tool": (
        True,
        {"messages": HELLO, "tools": [tool(name="f", description="F", parameters=SCHEMA)]},
    ),
    "bare tools": (False, {"messages": HELLO, "tools": [tool(name=f"f{n}") for n in range(8)]}),
    "arguments": (False, {"messages": [*HELLO, *ANSWERED]}),
    "prefill": (False, {"messages": [*HELLO, say("assistant", "At")]}),
    "developer": (False, {"messages": [say("developer", "Be brief."), *HELLO]}),
}


@pytest.mark.parametrize("case", REQUESTS)
def test_a_count_is_exact_only_where_it_is_the_servers(url, smol, case):
    is_exact, request = REQUESTS[case]
    request = request | {"model": "gpt-4o", "max_tokens": 1}
    real = openai.OpenAI(base_url=f"{url}/v1", api_key="-").chat.completions.create(**request)
    size = count_request(request, tokenizer=smol)
    assert size.exact == is_exact
    assert size.tokens == real.usage.prompt_tokens or not is_exact


def test_an_assigned_window_and_a_template_outrank_the_models_name(url, smol):
    smol.context_window = llama.WINDOW
    messages = [say(("user", "assistant")[n % 2], noise("{} {} ", 9, n)) for n in range(99)]
    fit = fit_request({"model": "gpt-4o", "max_tokens": 1, "messages": messages}, tokenizer=smol)
    real = openai.OpenAI(base_url=f"{url}/v1", api_key="-").chat.completions.create(**fit.request)
    assert fit.max_input_tokens == 992
    assert 890 < fit.size.tokens == real.usage.prompt_tokens


class Wire:
    """What really went to the server, through the client's own HTTP settings."""

    def __init__(self):
        self.sent, self.refusals = [], 0

    def hear(self, response):
        if response.is_success:
            self.sent.append(json.loads(response.request.content))
        self.refusals += not response.is_success

    async def ahear(self, response):
        self.hear(response)


def client_for(sdk, url, wire, is_async):
    http = httpx2.AsyncClient if is_async else httpx2.Client
    hooks = {"response": [wire.ahear if is_async else wire.hear]}
    options = {"api_key": "-", "http_client": http(event_hooks=hooks, trust_env=False)}
    if sdk == "openai":
        return (openai.AsyncOpenAI if is_async else openai.OpenAI)(base_url=f"{url}/v1", **options)
    return (anthropic.AsyncAnthropic if is_async else anthropic.Anthropic)(base_url=url, **options)


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
@pytest.mark.parametrize(("model", "max_tokens"), [("mine", 4), ("gpt-4o", 4), ("mine", 4096)])
def test_a_hundred_turns_never_overflow(url, smol, model, max_tokens, sdk, is_async, stream):
    wire, history = Wire(), []
    client = Guard().wrap(client_for(sdk, url, wire, is_async))
    create = client.chat.completions.create if sdk == "openai" else client.messages.create

    async def talk():
        for n in range(100):
            history.append(say("user", noise("{} {} ", 2, n)))
            # The model never ends an answer, so a stop word does.
            stop = {"stop" if sdk == "openai" else "stop_sequences": [" "]}
            answer = create(
                model=model, max_tokens=max_tokens, messages=history, stream=stream, **stop
            )
            answer = await answer if is_async else answer
            if stream:
                assert [event async for event in answer] if is_async else [*answer]
            history.append(say("assistant", "I see."))

    asyncio.run(talk())
    assert len(wire.sent) == 100
    assert 1 <= wire.refusals <= 2
    assert len(history) == 200
    trimmed = [body for n, body in enumerate(wire.sent) if len(body["messages"]) < 2 * n + 1]
    room = llama.WINDOW - trimmed[-1]["max_tokens"]
    assert mean(smol.count_messages(body["messages"]) for body in trimmed) >= 0.7 * room
    lists = pairwise(body["messages"] for body in trimmed)
    assert mean(new[: len(old)] == old for old, new in lists) >= 0.8


def test_responses_recover_too(url):
    client = Guard().wrap(openai.OpenAI(base_url=f"{url}/v1", api_key="-"))
    answer = client.responses.create(model="mine", input=noise("{} {} ", 999), max_output_tokens=16)
    assert 700 < answer.usage.input_tokens < llama.WINDOW
