"""What every kind of data set can do."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple, Protocol

#: Reports what is wrong with a record. The records after it are still read.
Complain = Callable[[str], object]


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
