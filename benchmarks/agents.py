"""What an agent waits for: trimming its history once more, and counting Claude's tokens."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

from langchain_core.messages import convert_to_messages, trim_messages
from langchain_core.messages.utils import count_tokens_approximately

from tokenbudget import Guard, count_request, fit_request
from tokenbudget._engines import claude

from .harness import VERSUS, Scale, agree, fresh, fresh_tiktoken, race, table, versus

RESULT_CHARS = 3000


def openai_step(n: int, result: str) -> list[dict]:
    function = {"name": "read_file", "arguments": json.dumps({"path": f"src/part_{n}.py"})}
    call = {"id": f"call_{n}", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": f"Next I read part {n}.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": f"call_{n}", "content": result},
    ]


def claude_step(n: int, result: str) -> list[dict]:
    call = {"type": "tool_use", "id": f"call_{n}", "name": "read_file"}
    words = {"type": "text", "text": f"Next I read part {n}."}
    answer = {"type": "tool_result", "tool_use_id": f"call_{n}", "content": result}
    return [
        {"role": "assistant", "content": [words, call | {"input": {"path": f"src/part_{n}.py"}}]},
        {"role": "user", "content": [answer]},
    ]


def _steps(scale: Scale) -> Iterator[list[str]]:
    code, steps, budget = scale.corpus("code"), scale.pick(300, 8), scale.pick(150_000, 3000)
    places = count(0, RESULT_CHARS)

    def history(step: Callable[[int, str], list[dict]], length: int) -> list[dict]:
        starts = (next(places) % (len(code) - RESULT_CHARS) for _ in range(length))
        results = (code[start : start + RESULT_CHARS] for start in starts)
        messages = [message for pair in enumerate(results) for message in step(*pair)]
        return [{"role": "user", "content": "Find the bug."}, *messages]

    rounds = scale.rounds * 4
    theirs = convert_to_messages(history(openai_step, steps))
    peer = partial(
        trim_messages, theirs, max_tokens=budget, token_counter=count_tokens_approximately
    )
    for model, step in (("gpt-5", openai_step), ("claude-sonnet-4-5", claude_step)):
        for step_tokens in (None, budget // 10):
            # Each round has one step that was never seen.
            whole, sizes = history(step, steps + rounds), count(2 * steps + 1, 2)

            def fit(size: int, whole=whole, model=model, step_tokens=step_tokens) -> Callable:
                request = {"model": model, "messages": whole[:size]}
                return partial(fit_request, request, budget, step_tokens=step_tokens)

            fit(2 * steps - 1)()
            ours, langchain = race(rounds, lambda s=sizes, fit=fit: fit(next(s)), lambda: peer)
            agree(model, True, budget // 2 < count_request(ours.answer.request).tokens <= budget)
            job = f"One more step of {steps}, {model}" + ", `step_tokens`" * bool(step_tokens)
            yield versus(job, "LangChain's rough `trim_messages`", ours.first, langchain.first)


def _guarded(scale: Scale) -> Iterator[list[str]]:
    code, budget = scale.corpus("code"), scale.pick(80_000, 2000)
    results = (code[n * 1500 : n * 1500 + 1500] for n in range(scale.pick(280, 8)))
    steps = [message for pair in enumerate(results) for message in openai_step(*pair)]
    request = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Find it."}, *steps]}
    call = partial(Guard(budget, step_tokens=budget // 4).call, dict, **request)
    fit = partial(fit_request, request, budget, step_tokens=budget // 4)
    ours, bare = race(scale.rounds * 4, lambda: call, lambda: fit, warm=True)
    agree("a guard", ours.answer, bare.answer.request)
    yield versus(
        "`guard.call` on a history that it has seen", "`fit_request`", ours.warm, bare.warm
    )


def _recall(scale: Scale) -> Iterator[list[str]]:
    prose, tok, peer = scale.corpus("prose"), fresh("cl100k_base"), fresh_tiktoken("cl100k_base")
    starts = (n * 300 % (len(prose) - 300) for n in range(scale.pick(10_000, 50)))
    texts = [prose[start : start + 300] for start in starts]
    history = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]
    recall = partial(tok.recall, history, 2000, query="How do I configure a static address?")
    ours, theirs = race(
        scale.rounds, lambda: recall, lambda: lambda: [*map(peer.encode_ordinary, texts)]
    )
    yield versus("`recall` in 10,000 messages", "tiktoken's count", ours.first, theirs.first)


def _claude_text(scale: Scale) -> Iterator[list[str]]:
    try:
        from ctok import token_count
    except ImportError:
        return
    for corpus in ("prose", "code", "cjk"):
        text = scale.corpus(corpus)[: scale.pick(200_000, 2000)].strip()
        ours, theirs = race(
            min(scale.rounds, 3),
            lambda text=text: partial(claude.load("3.0").count, text),
            lambda text=text: partial(token_count, text, "3.0"),
            warm=True,
        )
        agree(corpus, True, abs(theirs.answer - 7 - ours.answer) <= theirs.answer / 200)
        yield versus(f"Count Claude's tokens, {corpus}", "ctok", ours.first, theirs.first)
        yield versus("The same, a second time", "ctok", ours.warm, theirs.warm)


def agents(scale: Scale) -> None:
    table(
        "Agents and Claude",
        VERSUS,
        [*_steps(scale), *_guarded(scale), *_recall(scale), *_claude_text(scale)],
    )
