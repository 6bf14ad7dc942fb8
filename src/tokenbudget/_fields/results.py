"""What `fit` returns."""

from dataclasses import dataclass, field
from typing import Any, Generic

from typing_extensions import TypeVar

from .._public import public
from .._support.escaping import text_table

ValueT = TypeVar("ValueT", covariant=True, default=Any)
TextT = TypeVar("TextT", bound=str | None, covariant=True, default=str | None)


@public()
@dataclass(frozen=True)
class FieldFit:
    """What became of one field. `dropped_items` counts the items or members that it lost.

    `tokens` counts the field alone, and records as their JSON. A template that shows less than that
    makes the whole prompt smaller than its fields add up to.
    """

    tokens: int
    truncated: bool
    dropped_items: int


@public()
@dataclass(frozen=True)
class Fit(Generic[ValueT, TextT]):
    """A fitted prompt: its fields, what `render` made of them, and its exact size.

    `text` is set if `render` returns a string, and `messages` if it returns a list.
    """

    value: ValueT
    text: TextT
    tokens: int
    fields: dict[Any, FieldFit]
    messages: list[Any] | None = None
    #: What was done and why, for each field that was cut or pinned.
    _reasons: dict[Any, tuple[str, str]] | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        return repr(self) if self.text is None else self.text

    def explain(self) -> str:
        """A table of each field's size, what was done to it and why. It holds no values."""
        rows = [("Field", "Tokens", "What was done", "Why")]
        for key, fitted in self.fields.items():
            usual = ("cut", "") if fitted.truncated else ("kept whole", "it fits")
            rows.append((str(key), f"{fitted.tokens:,}", *(self._reasons or {}).get(key, usual)))
        return text_table([*rows, ("(whole prompt)", f"{self.tokens:,}", "", "")])
