"""What `fit` returns."""

from dataclasses import dataclass, field
from typing import Any, Generic

from typing_extensions import TypeVar

from .._public import public
from .._support.escaping import text_table

ValueT = TypeVar("ValueT", covariant=True, default=Any)
TextT = TypeVar("TextT", bound=str | None, covariant=True, default=str | None)
MessagesT = TypeVar("MessagesT", bound=list[Any] | None, covariant=True, default=list[Any] | None)


@public()
@dataclass(frozen=True)
class FieldFit:
    """What became of one field of a `Fit`.

    >>> tok.fit({"a": "word " * 99}, 9).fields["a"].truncated
    True

    Attributes:
        tokens: Of the field alone, with records as their JSON. A template may show less.
        truncated: Whether it was cut.
        dropped_items: The items or members that it lost.
    """

    tokens: int
    truncated: bool
    dropped_items: int


@public()
@dataclass(frozen=True)
class Fit(Generic[ValueT, TextT, MessagesT]):
    """A fitted prompt: its fields, what `render` made of them, and its exact size.

    >>> tok.fit({"name": "Ann"}, 9, render="Hello, {name}.".format_map).text
    'Hello, Ann.'

    Attributes:
        value: The cut fields, in their own types. It doesn't say where a list lost items.
        text, messages: What `render` returned, with those marks. `text` is also its `str()`.
        tokens: The size of the prompt.
        fields: A `FieldFit` for each key.
    """

    value: ValueT
    text: TextT
    tokens: int
    fields: dict[Any, FieldFit]
    messages: MessagesT = None  # type: ignore[assignment]
    #: What was done to each field that was cut or pinned, and any rule or order that asked for it.
    _reasons: dict[Any, tuple[str, str]] | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        return repr(self) if self.text is None else self.text

    def explain(self) -> str:
        """A table of each field's tokens before and after, and what was done. It holds no values.

        >>> "kept whole" in tok.fit({"name": "Ann"}, 9).explain()
        True

        Returns: The table. The first call reads each field whole, and may call `render` again.
        """
        rows = [("Field", "Before", "After", "What was done")]
        for key, fitted in self.fields.items():
            before, after = self._sizes().get(key, (None, fitted.tokens))
            done = (self._reasons or {}).get(key, ("cut" if fitted.truncated else "kept whole",))
            shown_before = "" if before is None else f"{before:,}"
            rows.append((str(key), shown_before, f"{after:,}", ": ".join(filter(None, done))))
        return text_table([*rows, ("(whole prompt)", "", f"{self.tokens:,}", "")])

    def _sizes(self) -> dict[Any, tuple[int | None, int]]:
        """`fit` leaves a function here, since few callers need the time that counting takes."""
        if callable(sizes := vars(self).get("_field_sizes", {})):
            sizes = vars(self)["_field_sizes"] = sizes()
        return sizes  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, Any]:
        self._sizes()
        return vars(self)
