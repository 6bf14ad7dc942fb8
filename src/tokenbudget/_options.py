"""The options that `get_tokenizer` and `TextTokenizer` share."""

from __future__ import annotations

import os
from typing import Literal, NamedTuple

from ._support import checks

EngineName = Literal["auto", "reference"]

MAX_RUN_CHARS = 16_000_000
SLOW_CALL_MS = 500


class Options(NamedTuple):
    engine: EngineName
    add_special_tokens: bool
    parse_special: bool
    max_run_chars: int
    slow_call_ms: float | None


def check_options(
    engine: EngineName | None,
    add_special_tokens: bool,
    parse_special: bool,
    max_run_chars: int,
    slow_call_ms: float | None,
) -> Options:
    chosen = os.environ.get("TOKENBUDGET_ENGINE") or "auto" if engine is None else engine
    checks.choice(
        chosen, "TOKENBUDGET_ENGINE" if engine is None else "engine", ("auto", "reference")
    )
    if slow_call_ms is not None:
        if isinstance(slow_call_ms, bool) or not isinstance(slow_call_ms, (int, float)):
            raise checks.wrong_type("slow_call_ms", "a number or None", slow_call_ms)
        if not slow_call_ms >= 0:
            raise ValueError(f"slow_call_ms must be at least 0, not {slow_call_ms}.")
    return Options(
        "auto" if chosen == "auto" else "reference",
        checks.flag(add_special_tokens, "add_special_tokens"),
        checks.flag(parse_special, "parse_special"),
        checks.integer(max_run_chars, "max_run_chars", 1),
        slow_call_ms,
    )
