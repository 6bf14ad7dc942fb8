"""The tokens of each record of a data set: of some of its fields, or of it as a chat request."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from .._errors import TokenBudgetError
from .._loading import DEFAULT, get_tokenizer
from .._text import counting
from .._tokenizer import TextTokenizer
from . import terminal
from .data_sets.base import Complain, Record
from .data_sets.fields import Selected, selections

if TYPE_CHECKING:
    from .._chat.formats.records import Held
    from .._chat.trim_options import CheckedOptions
    from .._requests.fitter import Fitting

#: A record's number, its tokens, and whether they are exact.
Sizes = Iterator[tuple[int, int, bool]]
#: What a bad request can raise.
FAULTS = (TokenBudgetError, TypeError, ValueError, RecursionError)

_BATCH_CHARS = 1 << 22
# About what Python holds for a record beside its text.
_RECORD_CHARS = 400


def of_fields(
    tok: TextTokenizer, fields: list[str], records: Iterator[Record], complain: Complain
) -> Sizes:
    def chars(record: tuple[int, Selected]) -> int:
        return sum(map(len, record[1].values())) + _RECORD_CHARS

    selected = ((record.number, texts) for record, texts in selections(records, fields, complain))
    for batch in counting.batched(selected, chars, _BATCH_CHARS):
        counts = iter(tok.count_batch([text for _, texts in batch for text in texts.values()]))
        for number, texts in batch:
            yield number, sum(islice(counts, len(texts))), tok.exact


def fault_in(record: Record, error: Exception) -> str:
    if not isinstance(record.value, dict):
        return f"{record.where} is not a request, which is a JSON object"
    return f"{record.where}: {str(error).replace('tokenizer=', '-t')}"


class RequestSizer:
    """`tok` replaces each record's own model."""

    def __init__(self, tok: TextTokenizer | None) -> None:
        from .._chat.formats import records

        self.columns = records.COLUMNS
        self._request_in = records.request_in
        self._tok = tok
        self._has_assumed = False

    def __call__(self, records: Iterator[Record], complain: Complain) -> Sizes:
        for record in records:
            try:
                size = self.read(record.value)[1].size()
            except FAULTS as error:
                complain(fault_in(record, error))
            else:
                yield record.number, size.tokens, size.exact

    def read(self, value: Any) -> tuple[Held, Fitting, CheckedOptions]:
        from .._requests.fitter import Fitting

        if not isinstance(value, dict):
            raise TypeError("It is no request.")
        held = self._request_in(value, with_model=self._tok is None)
        fitting = Fitting(
            held.request, self._tok or (None if held.names_a_model else self._assumed())
        )
        return held, fitting, fitting.as_training_example()

    def _assumed(self) -> TextTokenizer:
        if not self._has_assumed:
            self._has_assumed = True
            terminal.say(f"lines with no model are counted with {DEFAULT}; choose one with -t")
        return get_tokenizer(slow_call_ms=None)
