"""Recognises user messages that hold a tool's output, as many agents send it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from .._support import checks
from .formats.reading import opening_of
from .message import Role

Observations = Callable[[Any], object] | bool | None

_OUTPUT = (
    r"observations?|return[ _-]?code|exit[ _-]?(?:code|status)|std(?:out|err)|outputs?|results?"
    r"|(?:tool|function|command|cmd|code|execution|exec|action|shell|bash|terminal|environment|env"
    r"|search|interpreter)[ _-]?(?:call[ _-]?)?(?:responses?|results?|outputs?|returns?|feedback)"
)
_LABEL = re.compile(
    # <tool_response>, [TOOL_RESULT] or ```output
    rf"(?i)\s*(?:(?:<\|?|\[|```)({_OUTPUT}|information)(?:[>\]|\n]| \w+=)"
    # Observation:, ## Tool output, Observation 3:, [read_file for 'a'] Result: or Output of ls:
    rf"|(?:\[[^\n]{{1,300}}?\] |Call id: \S+\s+|[#*]+ ?)?({_OUTPUT})"
    r"(?: \d+| (?:of|from|for) [^\n:]{1,80}| \([^\n)]{1,80}\))?\**(?::|\n))"
)
# How many user messages are sampled at each end, to tell whether this is an agent's history.
_SAMPLED = 24


def finder(
    raw: Sequence[Any], roles: list[Role], how: Observations
) -> Callable[[int], bool] | None:
    """A test of a user message's index, or `None` if the history has no observations."""
    if how is False or "assistant" not in roles or "user" not in roles:
        return None
    first_answer = roles.index("assistant")
    if callable(how):

        def ask(index: int) -> bool:
            with checks.noting("observations is called with one user message, as you gave it."):
                return index > first_answer and bool(how(raw[index]))

        return ask
    if how:
        return first_answer.__lt__

    def label(index: int) -> str | None:
        found = _LABEL.match(opening_of(raw[index]))
        return (found[1] or found[2]).lower() if found else None

    later = range(first_answer, len(roles))
    ends = (
        islice((i for i in way if roles[i] == "user"), _SAMPLED) for way in (later, later[::-1])
    )
    no_signs = (
        None,
        label(roles.index("user")),
    )  # A label that the first request has too is part of a prompt template, not of a result.
    labels = Counter(map(label, {index for end in ends for index in end}))
    if not any(times > 1 for each, times in labels.items() if each not in no_signs):
        return None
    return lambda index: index > first_answer and label(index) not in no_signs
