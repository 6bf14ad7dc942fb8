"""The tokens of each record of JSON Lines: of some of its fields, or of it as a chat request."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from .._errors import TokenBudgetError
from .._loading import DEFAULT, get_tokenizer
from .._requests import size_of
from .._text import counting
from .._tokenizer import TextTokenizer
from . import json_lines, terminal
from .json_lines import Complain, Selected

#: A line's number, its tokens, and whether they are exact.
Sizes = Iterator[tuple[int, int, bool]]

_BATCH_CHARS = 1 << 22
# About what Python holds for a record beside its text.
_RECORD_CHARS = 400
# Where the batch files of OpenAI, Anthropic, Gemini and Bedrock put the request.
_WRAPPERS = ("body", "params", "request", "modelInput")
_MODEL_KEYS = ("model", "modelId")


def of_fields(
    tok: TextTokenizer, fields: list[str], pieces: Iterator[str], complain: Complain
) -> Sizes:
    def chars(record: tuple[int, Selected]) -> int:
        return sum(map(len, record[1].values())) + _RECORD_CHARS

    selections = json_lines.selections(pieces, fields, complain)
    for batch in counting.batched(selections, chars, _BATCH_CHARS):
        counts = iter(tok.count_batch([text for _, texts in batch for text in texts.values()]))
        for number, texts in batch:
            yield number, sum(islice(counts, len(texts))), tok.exact


class RequestSizer:
    """`tok` replaces each line's own model."""

    def __init__(self, tok: TextTokenizer | None) -> None:
        self._tok = tok
        self._has_assumed = False

    def __call__(self, pieces: Iterator[str], complain: Complain) -> Sizes:
        for number, record in json_lines.records(pieces, complain):
            if not isinstance(record, dict):
                complain(f"line {number} is not a request, which is a JSON object")
                continue
            try:
                size = size_of(*self._with_tokenizer(record), may_be_finished=True)
            except (TokenBudgetError, TypeError, ValueError, RecursionError) as error:
                complain(f"line {number}: {str(error).replace('tokenizer=', '-t')}")
            else:
                yield number, size.tokens, size.exact

    def _with_tokenizer(self, record: dict[str, Any]) -> tuple[Any, TextTokenizer | None]:
        request = next((record[k] for k in _WRAPPERS if isinstance(record.get(k), dict)), record)
        if self._tok is not None:
            return {k: v for k, v in request.items() if k not in _MODEL_KEYS}, self._tok
        if any(map(request.get, _MODEL_KEYS)):
            return request, None
        if not self._has_assumed:
            self._has_assumed = True
            terminal.say(f"lines with no model are counted with {DEFAULT}; choose one with -t")
        return request, get_tokenizer(slow_call_ms=None)
