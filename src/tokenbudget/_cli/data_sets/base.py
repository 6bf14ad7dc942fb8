"""What every kind of data set can do."""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple, Protocol

from ..._shorten.json.json_values import escape_surrogates

#: Reports what is wrong with a record. The records after it are still read.
Complain = Callable[[str], object]


# The encoder can't be told how to write a number, so it is given this text and the digits.
_PLACEHOLDER = uuid.uuid4().hex


class Record(NamedTuple):
    #: Its line in a text file, and otherwise its place, from 1.
    number: int
    value: Any
    unit: str = "line"

    @property
    def where(self) -> str:
        return f"{self.unit} {self.number}"


#: Gives the value to write: the record's own if it is unchanged, or `None` to leave it out.
Repair = Callable[[Record], Any]


class Output(NamedTuple):
    file: IO[bytes]
    #: Writes text in the input's encoding.
    write: Callable[[str], object]


class DataSet(Protocol):
    #: Those that a copy's name may have.
    suffixes: tuple[str, ...]

    def records(self, complain: Complain) -> Iterator[Record]: ...

    def rewrite(self, out: Output, repair: Repair, complain: Complain) -> None:
        """The same data set, with all that isn't repaired as it was."""


class _SpelledNumber(float):
    """One that Python would write another way, such as 1e400, or 1.10, or a 30-digit decimal."""

    digits: str


def _number(digits: str) -> int | float:
    if digits.lstrip("-").isdigit() and len(digits) < 100 and digits != "-0":
        return int(digits)
    number = _SpelledNumber(digits)
    number.digits = digits
    return number


DECODER = json.JSONDecoder(parse_int=_number, parse_float=_number)


def written_like(original: str, value: Any, indent: str | None = None) -> str:
    is_compact = indent is None and not re.search(r'"\s*: ', original[:200])
    text = json.dumps(
        _with_placeholders(value),
        ensure_ascii=original.isascii() and "\\u" in original,
        indent=indent,
        separators=(",", ":") if is_compact else None,
    )
    return escape_surrogates(re.sub(f'"{_PLACEHOLDER}([^"]*)"', r"\1", text))


def _with_placeholders(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_placeholders(member) for key, member in value.items()}
    if isinstance(value, list):
        return [*map(_with_placeholders, value)]
    return _PLACEHOLDER + value.digits if isinstance(value, _SpelledNumber) else value
