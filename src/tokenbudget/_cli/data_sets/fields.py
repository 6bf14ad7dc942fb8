"""Picks texts out of records by path."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from ..._support import paths
from ..._support.paths import Branches, Path, Paths
from .base import Complain, Record

#: Where in its record a text is, and the text.
Selected = dict[tuple[Any, ...], str]

_MOST_HELD = 100_000


class _BadRecordError(ValueError):
    """Its message follows the words "line 7"."""


class _NoFieldError(_BadRecordError):
    pass


def columns_of(fields: list[str]) -> list[str]:
    """What a table's columns could be called, for these paths."""
    return [*dict.fromkeys([*fields, *(field.partition(".")[0] for field in fields)])]


class Selector:
    """Each record's texts at some paths. Null is the empty text.

    A path must be there up to its first wildcard. Past that, records may vary. A path that no
    record has is a mistake in the path, so the records that lack it are reported only once one has.
    """

    def __init__(self, fields: list[str], complain: Complain) -> None:
        self._fields = fields
        self._complain = complain
        self._unmatched = dict.fromkeys(fields)
        self._held: list[str] = []
        self._names: list[Any] | None = None

    def of(self, record: Record) -> list[Selected] | None:
        """The texts for each field, or `None` for a bad record."""
        if self._names is None or (not self._names and isinstance(record.value, dict)):
            self._names = [*record.value] if isinstance(record.value, dict) else []
        found = []
        try:
            for field in self._fields:
                found.append(selected := _select(record.value, field))
                if selected:
                    self._unmatched.pop(field, None)
        except _BadRecordError as error:
            if isinstance(error, _NoFieldError) and field in self._unmatched:
                self._held.append(f"{record.where}{error}")
                if len(self._held) > _MOST_HELD:
                    raise ValueError(self._mistake()) from None
            else:
                self._unmatched.pop(field, None)
                self._complain(f"{record.where}{error}")
            return None
        except RecursionError:
            self._complain(f"{record.where} is nested too deeply")
            return None
        if self._held:
            self._report_held()
        return found

    def finish(self) -> None:
        if self.is_mistaken:
            self._complain(self._mistake())
        else:
            self._report_held()

    @property
    def is_mistaken(self) -> bool:
        return bool(self._unmatched) and self._names is not None

    def _report_held(self) -> None:
        for problem in self._held:
            self._complain(problem)
        self._held.clear()

    def _mistake(self) -> str:
        names, field = ", ".join(map(repr, self._names or ())), next(iter(self._unmatched))
        problem = f"no line has a match for the field {field!r}"
        problem = f"{self._held[0]}, nor has any other" if self._held else problem
        return f"{problem}. The fields are: {names:.500}"


def selections(
    records: Iterable[Record], fields: list[str], complain: Complain
) -> Iterator[tuple[Record, Selected]]:
    selector = Selector(fields, complain)
    for record in records:
        if (found := selector.of(record)) is not None:
            yield (
                record,
                found[0] if len(found) == 1 else {k: v for each in found for k, v in each.items()},
            )
    selector.finish()


def _select(record: Any, field: str) -> Selected:
    if isinstance(record, dict) and isinstance(text := record.get(field), str):
        return {(field,): text}
    steps = paths.steps_of(field, record, "--field")
    fixed = tuple(takewhile(lambda step: not paths.is_wildcard(step), steps))
    if not isinstance(record, dict | list) or not any(_matches(record, (Path(fixed),))):
        raise _NoFieldError(f" has no field {field!r}")
    selected = {}
    for place, value in _matches(record, (Path(steps),)):
        if isinstance(value, str | None):
            selected[place] = value or ""
        elif not paths.is_wildcard(steps[-1]):
            raise _BadRecordError(f": the field {path_text(place)!r} is not text")
    return selected


def _matches(
    value: Any, reaching: Paths, place: tuple[Any, ...] = ()
) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """A null on the way counts as a match, with the empty text."""
    if value is None or paths.matches(reaching):
        yield place, value
    if isinstance(value, dict | list):
        branches = Branches(reaching, value)
        every = value if isinstance(value, dict) else range(len(value))
        for key in every if branches.every else branches.named:
            yield from _matches(value[key], branches.at(key), (*place, key))


def path_text(place: tuple[Any, ...]) -> str:
    return ".".join(map(str, place))
