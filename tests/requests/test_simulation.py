"""Seeded conversations of several users share one guard, in front of a strict, unreliable
server."""

import random
from contextlib import suppress
from functools import partial

import anthropic
import openai
import pytest

from tokenbudget import Guard

from .. import provider, simulated_provider
from ..builders import data_url
from ..condense_samples import noise

IMAGE = data_url((64, 64))
PASTED = "Why do I get this? This model's maximum context length is 700 tokens."
STREAMED_OVERFLOW = (
    'data: {"type": "response.created"}\n\n'
    'data: {"type": "error", "error": {"code": "context_length_exceeded", "message": "No"}}\n\n'
)
FAILURES = [
    (429, {"error": {"message": "Too many tokens: 900 > 500 per minute"}}),
    (400, {"error": {"message": "thinking.budget_tokens: Input should be greater than 1024"}}),
    (504, {"error": {"message": "Deadline exceeded after 600 seconds while generating tokens"}}),
    (500, {"error": {"message": "Group=batch: input exceeded 111 retries on port 443"}}),
]


class User:
    """One conversation: a task, steps, pastes, images and interruptions."""

    def __init__(self, api, seed):
        self.api, self.pick, self.name = api, random.Random(seed), f"user{seed}"
        self.is_agent = seed % 3 > 0
        self.task = f"Task of {self.name}: mend the timetable."
        self.history = [{"role": "user", "content": self.task}]
        self.latest = self.task
        self.turns = 0
        self.has_steps = False

    def text(self, *sentences):
        return noise(
            "It calls at {} in {} minutes. ", self.pick.choice(sentences), self.pick.random()
        )

    def go_on(self, signature):
        self.turns += 1
        self.latest = f"{self.name} #{self.turns}."
        is_claude = self.api == "anthropic"
        thought = {"type": "thinking", "thinking": "Let me look. " * 5, "signature": signature}
        if self.is_agent and self.pick.random() < 0.85:
            self.history += self.step([thought], self.text(1, 5, 20, 60, 900) + self.latest)
            return
        reply = [thought] * is_claude + [{"type": "text", "text": self.text(1, 3, 12)}]
        said = [{"type": "text", "text": self.text(0, 1, 1, 3, 9, 25, 1500) + self.latest}]
        if self.pick.random() < 0.15:
            source = {"type": "base64", "media_type": "image/png", "data": IMAGE}
            said.append(
                {"type": "image", "source": source}
                if is_claude
                else {"type": "image_url", "image_url": {"url": IMAGE}}
            )
        self.history += [{"role": "assistant", "content": reply}, {"role": "user", "content": said}]

    def step(self, thoughts, result):
        call_id, self.has_steps = f"c{self.turns}", True
        if self.api == "anthropic":
            call = {"type": "tool_use", "id": call_id, "name": "look", "input": {"q": "x"}}
            answer = {"type": "tool_result", "tool_use_id": call_id, "content": result}
            return [
                {"role": "assistant", "content": [*thoughts, call]},
                {"role": "user", "content": [answer]},
            ]
        call = {"id": call_id, "type": "function", "function": {"name": "look", "arguments": "{}"}}
        return [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call_id, "content": result},
        ]


def sender(guard, server, api, is_wrapped):
    sdk = anthropic.Anthropic if api == "anthropic" else openai.OpenAI
    client = sdk(base_url=server.url, api_key="-", max_retries=0)
    client = guard.wrap(client) if is_wrapped else client
    model = "claude-opus-5-6" if api == "anthropic" else "gpt-4o"

    def send(messages, key="-"):
        own = client.with_options(api_key=key)
        create = own.messages.create if api == "anthropic" else own.chat.completions.create
        create = create if is_wrapped else partial(guard.call, create)
        return create(model=model, max_tokens=500, messages=messages)

    return send


def make_trouble(guard, server, send, pick):
    """Someone else's request fails, in a way that says nothing of the window."""
    if pick.random() < 0.3:
        server.script.append(pick.choice(FAILURES))
        with suppress(openai.APIError, anthropic.APIError):
            send(messages=[{"role": "user", "content": "Hi"}])
    elif pick.random() < 0.1:
        server.script += [
            (400, {"error": {"message": f"Invalid field, input_value={PASTED!r}"}})
        ] * 4
        with suppress(openai.APIError, anthropic.APIError):
            send(messages=[{"role": "user", "content": PASTED}])
    elif pick.random() < 0.1:
        server.script.append((400, {"error": {"message": "maximum context length is 900 tokens"}}))
        with suppress(openai.APIError, anthropic.APIError):
            send(messages=[{"role": "user", "content": "Hi " * 500}], key="another")
    elif pick.random() < 0.1:
        server.script.append((200, STREAMED_OVERFLOW))
        with suppress(openai.APIError):
            client = guard.wrap(openai.OpenAI(base_url=server.url, api_key="-", max_retries=0))
            [*client.responses.create(model="gpt-4o", input="Hi", stream=True)]
    elif pick.random() < 0.1:

        def refuse(**request):
            raise RuntimeError("Your input exceeds the context window of this model.")

        for model in ("gpt-4o", "claude-opus-5-6"):
            with pytest.raises(RuntimeError):
                guard.call(refuse, model=model, input="Go on.", previous_response_id="r")
    server.script.clear()


def simulate(api, is_wrapped, seed, *, has_trouble):
    fits, sent, pick, trouble = [], [], random.Random(seed), random.Random(seed)
    users, guard = [User(api, 3 * seed + n) for n in range(3)], Guard(on_fit=fits.append)
    with provider.serving(simulated_provider.judge) as server:
        send = sender(guard, server, api, is_wrapped)
        for _ in range(90):
            user, before = pick.choice(users), len(server.heard)
            answer = send(messages=user.history)
            check_step(user, server.heard[before:], fits[-1])
            sent.append(server.heard[-1]["body"])
            user.go_on(answer.id)
            if has_trouble:
                make_trouble(guard, server, send, trouble)
    assert sum(bool(fit.dropped) for fit in fits) > 5
    return sent


def check_step(user, attempts, fit):
    messages = attempts[-1]["body"]["messages"]
    assert len(attempts) <= 3
    assert user.latest in str(messages[-1])
    assert user.task in str(messages) or not user.has_steps
    assert ("earlier message" in str(messages)) == bool(fit.dropped)
    assert len(messages) >= min(len(user.history), 3)
    if fit.dropped or fit.shortened:
        assert fit.size.tokens >= 0.6 * fit.max_input_tokens


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("is_wrapped", [True, False], ids=["wrap", "call"])
@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_no_conversation_is_lost_or_touched_by_anothers_error(api, is_wrapped, seed):
    quiet = simulate(api, is_wrapped, seed, has_trouble=False)
    assert simulate(api, is_wrapped, seed, has_trouble=True) == quiet
