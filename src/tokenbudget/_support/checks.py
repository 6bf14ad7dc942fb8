"""Argument checks. Each names the argument and returns the value to use."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from . import records

T = TypeVar("T")


def wrong_type(name: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {expected}, not {type(value).__name__}.")


def text(value: object, name: str = "text") -> str:
    return "" if value is None else string(value, name)


def string(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, "a str", value)
    return value


def optional_string(value: object, name: str) -> str | None:
    return None if value is None else string(value, name)


def integer(value: Any, name: str, minimum: int | None = None) -> int:
    if isinstance(value, bool):
        raise wrong_type(name, "an int", value)
    try:
        number = operator.index(value)
    except TypeError:
        raise wrong_type(name, "an int", value) from None
    if minimum is not None and number < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {number}.")
    return number


def optional_integer(value: object, name: str, minimum: int = 0) -> int | None:
    return None if value is None else integer(value, name, minimum)


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(name, "True or False", value)
    return value


def choice(value: T, name: str, allowed: Sequence[object]) -> T:
    if value not in allowed:
        kind = ValueError if isinstance(value, str) else TypeError
        raise kind(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")
    return value


def items(value: Iterable[T], name: str) -> Iterable[T]:
    """Refuse a lone str or mapping, which would iterate as characters or keys."""
    if isinstance(value, (str, bytes, bytearray, Mapping)) or not isinstance(value, Iterable):
        raise wrong_type(name, "a list", value)
    return value


def function(value: T, name: str) -> T:
    if value is not None and not callable(value):
        raise wrong_type(name, "a function", value)
    return value


@contextmanager
def noting(note: str) -> Iterator[None]:
    """For a caller's callback: whatever it raises goes on, with a note on how it is called."""
    try:
        yield
    except Exception as error:
        notes = getattr(error, "__notes__", [])
        if note not in notes:
            vars(error)["__notes__"] = [*notes, note]  # `add_note` needs Python 3.11.
        raise


def texts_in(texts: Any) -> Iterator[str]:
    """A null is the empty text. What is no collection of texts is refused at once."""
    if hasattr(type(texts), "columns"):
        raise TypeError(
            f"texts is a whole {type(texts).__name__}. Pass a column, such as df['text']."
        )
    values = _values(items(texts, "texts"))
    return (
        each
        if type(each) is str
        else ""
        if records.is_missing(each)
        else text(each, f"texts[{index}]")
        for index, each in enumerate(values)
    )


def _values(column: Any) -> Iterable[Any]:
    """polars already gives `None` for a null."""
    if hasattr(column, "to_pylist"):
        return (scalar.as_py() for scalar in column)
    if hasattr(column, "isna") and getattr(column, "ndim", 1) == 1:
        pairs = zip(column, column.isna(), strict=True)
        return (None if is_null else value for value, is_null in pairs)
    return column  # type: ignore[no-any-return]
