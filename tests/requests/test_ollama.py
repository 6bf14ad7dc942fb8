"""The real Ollama, with a tiny model. Left to itself, it cuts a long request and answers 200."""

import asyncio
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import httpx
import ollama
import openai
import pytest

from scripts import write_tiny_model
from tokenbudget import Guard

from .. import zoo
from ..builders import say
from ..condense_samples import noise

pytestmark = pytest.mark.xdist_group("ollama")
WINDOW = 4096
USAGE = {"include_usage": True}
TEMPLATE = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if not (program := os.environ.get("OLLAMA") or shutil.which("ollama")):
        pytest.skip("ollama is not on PATH, nor in OLLAMA. .ci/run installs it.")
    folder = tmp_path_factory.mktemp("ollama")
    write_tiny_model.main(folder / "tiny.gguf")
    (folder / "Modelfile").write_text(f'FROM ./tiny.gguf\nTEMPLATE """{TEMPLATE}"""\n')
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    settings = {"OLLAMA_HOST": host, "OLLAMA_CONTEXT_LENGTH": str(WINDOW), "OLLAMA_NO_CLOUD": "1"}
    options = {"env": os.environ | settings | {"HOME": str(folder)}, "cwd": folder}
    with open(folder / "server.log", "w") as log:
        server = subprocess.Popen([program, "serve"], stdout=log, stderr=log, **options)
    try:
        for _ in range(300):
            with suppress(httpx.TransportError):
                httpx.get(f"http://{host}", trust_env=False)
                break
            time.sleep(0.1)
        subprocess.run([program, "create", "tiny"], check=True, capture_output=True, **options)
        yield f"http://{host}"
    finally:
        server.terminate()
        server.wait()


def talk(send, fits, turns=22):
    """The true size of each turn's last attempt."""
    history, sizes = [], []
    for n in range(turns):
        history.append(say("user", noise("{} {} ", 70, n)))
        send(history)
        sizes.append(true_size(fits[-1].request["messages"]))
        history.append(say("assistant", "I see."))
    return sizes


def true_size(messages):
    prompt = "".join(f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>\n" for m in messages)
    return len(zoo.pretrained(zoo.SMOL)(prompt + "<|im_start|>assistant\n")["input_ids"])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_on_its_openai_endpoint_no_answer_is_to_a_prompt_that_was_cut(url, stream, is_async):
    fits, sdk = [], openai.AsyncOpenAI if is_async else openai.OpenAI
    guard, options = Guard(on_fit=fits.append), {"stream": True, "stream_options": USAGE}

    def create(n):
        return guard.wrap(sdk(base_url=f"{url}/v1", api_key="-")).chat.completions.create(
            model="tiny",
            messages=[say("user", noise("{} {} ", 900 + 50 * n, n))],
            max_tokens=1,
            **options if stream else {},
        )

    async def last_event(n):
        answer = await create(n)
        return [event async for event in answer][-1] if stream else answer

    for n in range(3):
        if is_async:
            answer = asyncio.run(last_event(n))
        else:
            answer = [*create(n)][-1] if stream else create(n)
        assert WINDOW / 2 < answer.usage.prompt_tokens == true_size(fits[-1].request["messages"])
    assert len(fits) == 4


@pytest.mark.parametrize("stream", [False, True])
def test_the_answer_keeps_its_room(url, stream):
    history = [say(role, " word" * 95) for role in ["user", "assistant"] * 20] + [
        say("user", "So?")
    ]
    assert WINDOW - 150 < true_size(history) < WINDOW
    client = Guard().wrap(ollama.Client(url, trust_env=False))
    answer = client.chat("tiny", history, stream=stream, options={"num_predict": 150})
    answer = [*answer][-1] if stream else answer
    assert answer.eval_count == 150
    assert answer.prompt_eval_count > WINDOW / 2


@pytest.mark.parametrize("stream", [False, True])
def test_its_own_client_is_made_to_refuse(url, stream):
    fits = []
    client = Guard(on_fit=fits.append).wrap(ollama.Client(url, trust_env=False))

    def send(history):
        answer = client.chat("tiny", history, stream=stream, options={"num_predict": 1})
        assert ([*answer][-1] if stream else answer).done

    sizes = talk(send, fits)
    assert max(sizes) < WINDOW
    assert min(sizes[-6:]) > WINDOW / 3
    assert len(fits) <= len(sizes) + 2


def test_a_function_that_posts_to_it_gets_the_switches(url):
    def post(**body):
        return (
            httpx.post(f"{url}/api/chat", json=body, trust_env=False, timeout=60)
            .raise_for_status()
            .json()
        )

    fits = []
    guard, options = Guard(on_fit=fits.append), {"num_predict": 1}
    sizes = talk(
        lambda history: guard.call(
            post, model="tiny", messages=history, stream=False, options=options
        ),
        fits,
    )
    assert max(sizes) < WINDOW
