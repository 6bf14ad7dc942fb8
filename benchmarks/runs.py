"""Trimming and estimating on a real agent's runs: `runs.jsonl.xz`, with `messages` and `usage`."""

from itertools import pairwise, takewhile
from statistics import mean, median, quantiles

from tokenbudget import Guard, count_request, fit_request

from .harness import table


def _trimmed(runs: list[dict], **options: int | None) -> list[str]:
    tasks, used, steps = [], [], []
    for run in runs:
        request = {"model": "gemini-3-pro-preview", "messages": run["messages"]}
        budget = count_request(request).tokens // 2
        fit = fit_request(request, budget, **options)
        own = [at for at, message in enumerate(run["messages"]) if message["role"] == "assistant"]
        tasks.append(1 not in fit.dropped)
        used.append(fit.size.tokens / budget)
        steps.append(mean(at not in fit.dropped for at in own))
    return [str(options or "None"), *(f"{mean(each):.0%}" for each in (tasks, used, steps))]


def _estimated(runs: list[dict], *, learns: bool) -> list[str]:
    errors, fits = [], []
    for run in runs:
        guard = Guard(on_fit=fits.append)
        answers = ({"usage": {"prompt_tokens": n}} if learns else {} for _, n in run["usage"])

        def send(answers=answers, **_):
            return next(answers)

        for step, (end, tokens) in enumerate(run["usage"]):
            guard.call(send, model="x", messages=run["messages"][:end])
            if step >= 2:
                errors.append(abs(fits[-1].size.tokens / tokens - 1))
    shares = mean(error <= 0.02 for error in errors), median(errors), quantiles(errors, n=10)[-1]
    return ["Corrected" if learns else "Uncorrected", *(f"{share:.1%}" for share in shares)]


def cached_share(requests: list[dict]) -> float:
    """Of all the input, what repeats the start of the request before it."""
    cached = total = 0
    for old, new in pairwise([{"messages": []}, *requests]):
        size, pairs = count_request(new), zip(old["messages"], new["messages"], strict=False)
        same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        cached, total = cached + sum(size.messages[:same]), total + size.tokens
    return cached / total


def _cached(runs: list[dict]) -> list[str]:
    """Runs of 30 steps or more, at half their final size."""
    shares = []
    for run in (run for run in runs if len(run["usage"]) >= 30):
        request = {"model": "gemini-3-pro-preview", "messages": run["messages"]}
        guard, ends = Guard(count_request(request).tokens // 2), (end for end, _ in run["usage"])
        sent = [guard.call(dict, **request | {"messages": run["messages"][:end]}) for end in ends]
        shares.append(cached_share(sent))
    return [str(len(shares)), f"{mean(shares):.0%}", f"{min(shares):.0%}"]


def agents_runs(runs: list[dict]) -> None:
    header = ["Options", "Tasks kept", "Budget used", "The agent's own steps kept"]
    table("Runs trimmed to half", header, [_trimmed(runs), _trimmed(runs, keep_results=None)])
    title = "A guard's input that a simulated prefix cache serves"
    table(title, ["Long runs", "Mean", "Least"], [_cached(runs)])
    header = ["Estimate", "Within 2%", "Median error", "Ninth decile"]
    rows = [_estimated(runs, learns=learns) for learns in (False, True)]
    table("A guard's estimates under an unknown name, from the third step on", header, rows)
