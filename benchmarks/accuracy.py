"""How close counts of whole requests are to what providers reported for them.

The folder has one JSON Lines file per API. Each line has `request` (the body), `model`,
`input_tokens`, and `kind`: "text", "media", or "server" where the provider added content.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from pathlib import Path
from statistics import median

from tokenbudget import RequestSize, count_request

from .harness import table

Record = dict


def size_of(record: Record) -> RequestSize:
    host = "vertex_ai/" * (record["api"] == "vertex")
    return count_request(record["request"], tokenizer=host + record["model"])


def ours(record: Record) -> int:
    return size_of(record).tokens


def litellm_counter() -> Callable[[Record], int] | None:
    """litellm counts Chat Completions and Anthropic messages. It has no reader for the others."""
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    try:
        import litellm
    except ImportError:
        return None

    def count(record: Record) -> int:
        request = record["request"]
        messages = request["messages"] if "messages" in request else request["input"]
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        if system := request.get("system") or request.get("instructions"):
            messages = [{"role": "system", "content": system}, *messages]
        return litellm.token_counter(record["model"], messages=messages, tools=request.get("tools"))

    return count


def is_not_under(tokens: int, truth: int) -> bool:
    return truth - tokens <= max(5, truth * 0.02)


def is_not_over(tokens: int, truth: int) -> bool:
    return tokens - truth <= max(15, truth * 0.1)


def figures(records: list[Record], count: Callable[[Record], int]) -> list[str]:
    """Shares are of the requests that the counter takes."""
    pairs = []
    for record in records:
        try:
            pairs.append((count(record), record["input_tokens"]))
        except Exception:
            if count is ours:
                raise
    if not pairs:
        return ["0", "", "", ""]
    shares = (
        sum(test(*pair) for pair in pairs) / len(pairs) for test in (is_not_under, is_not_over)
    )
    error = median(abs(tokens - truth) / truth for tokens, truth in pairs)
    return [str(len(pairs)), *(f"{share:.0%}" for share in shares), f"{error:.1%}"]


def accuracy(folder: Path) -> None:
    files = {
        path.stem: [
            json.loads(line) | {"api": path.stem}
            for line in path.read_text(encoding="utf-8").split("\n")
            if line
        ]
        for path in sorted(folder.glob("*.jsonl"))
    }
    if not files:
        raise SystemExit(f"There are no .jsonl files in {folder}.")
    peer, rows, others = litellm_counter(), [], []
    for api, records in files.items():
        text, media, server = (
            [r for r in records if r["kind"] == k] for k in ("text", "media", "server")
        )
        rows.append(
            [
                api,
                *figures(text, ours),
                *(figures(text, peer) if peer else ["not installed", "", "", ""]),
            ]
        )
        sizes = [(size_of(r), r["input_tokens"]) for r in text + server]
        exact = [size.tokens == truth for size, truth in sizes if size.exact]
        under = [bool(size.caveats) for size, truth in sizes[len(text) :] if size.tokens < truth]
        inline = [r for r in media if "not in the request" not in str(size_of(r).caveats)]
        close = [0.5 <= ours(r) / r["input_tokens"] <= 2 for r in inline]
        others.append([api, *(f"{sum(each)} of {len(each)}" for each in (exact, close, under))])
    columns = ["Requests", "Not under", "Not over", "Median error"]
    table(
        "Text requests: not under by more than 5 tokens or 2%, and not over by more than 15 or 10%",
        ["API", *columns, *(f"litellm: {column.lower()}" for column in columns)],
        rows,
    )
    header = [
        "API",
        "Called exact, and equal",
        "Inline media within 2×",
        "Under with hidden content, and says so",
    ]
    table("Claims of exactness, media, and content that the provider added", header, others)
