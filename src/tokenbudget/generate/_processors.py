"""The logits processors: they follow each sequence through a constraint, and mask its scores."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._errors import BudgetError
from .._support import checks
from . import _fragments, _schema
from ._automaton import compile_pattern
from ._grammar import Grammar
from ._masks import Mask, empty_like
from ._vocabulary import Vocabulary, vocabulary_of


class _Constraint(Protocol):
    """`advance` may change the state that it is given, and gives `None` for a token it refuses."""

    def start(self) -> Any: ...
    def fork(self, state: Any) -> Any: ...
    def advance(self, state: Any, token: int) -> Any: ...
    def mask(self, state: Any, tokens_left: int | None) -> Mask: ...


class _Cursor(NamedTuple):
    """How far a sequence has come through the constraint. Its state is `None` once it ends."""

    state: Any
    length: int


class _Processor:
    def __init__(
        self, constraint: _Constraint, vocabulary: Vocabulary, max_tokens: int | None
    ) -> None:
        self._constraint = constraint
        self._vocabulary = vocabulary
        self._max_tokens = max_tokens
        self._only_eos = Mask(np.array([vocabulary.eos]), vocabulary.width)
        self._ids: list[int] = []
        self._cursor: _Cursor | None = None
        self._rows: dict[bytes, _Cursor] = {}

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        """New scores, in which every token that can't come next has minus infinity.

        With 1-D scores, `input_ids` are the tokens generated so far. With 2-D scores, they are
        transformers' batch: prompts, padding and all.
        """
        if getattr(scores, "ndim", None) not in (1, 2) or "float" not in str(scores.dtype):
            raise checks.wrong_type("scores", "a 1-D or 2-D NumPy or torch array of floats", scores)
        if scores.shape[-1] < self._vocabulary.width:
            needed = self._vocabulary.width
            raise ValueError(
                f"scores has {scores.shape[-1]} entries, but the tokenizer needs {needed}."
            )
        out = empty_like(scores)
        if scores.ndim == 1:
            ids = input_ids if type(input_ids) is list else [*map(int, input_ids)]
            self._mask(self._follow(ids)).apply(scores, out)
            return out
        batch = np.asarray(input_ids.cpu() if hasattr(input_ids, "cpu") else input_ids, np.int64)
        if batch.ndim != 2 or len(batch) != len(scores):
            raise ValueError("With 2-D scores, input_ids must have one row for each of theirs.")
        for row, cursor in enumerate(self._follow_batch(batch)):
            self._mask(cursor).apply(scores[row], out[row])
        return out

    def _mask(self, cursor: _Cursor) -> Mask:
        if cursor.state is None:
            return self._only_eos
        left = None if self._max_tokens is None else self._max_tokens - cursor.length
        return self._constraint.mask(cursor.state, left)

    def _step(self, cursor: _Cursor, token: int) -> _Cursor:
        ended = cursor.state is None or token == self._vocabulary.eos
        return _Cursor(
            None if ended else self._constraint.advance(cursor.state, token), cursor.length + 1
        )

    def _follow(self, ids: list[int]) -> _Cursor:
        """One step if `ids` extends the last call's by a token, else all of them from the start."""
        cursor, self._cursor = self._cursor, None
        self._ids += ids[len(self._ids) :]
        if cursor is None or self._ids != ids:
            cursor, self._ids = _Cursor(self._constraint.start(), 0), [*ids]
        for token in ids[cursor.length :]:
            was_open = cursor.state is not None
            cursor = self._step(cursor, int(token))
            if was_open and cursor.state is None and token != self._vocabulary.eos:
                raise ValueError(
                    f"Token {token} at index {cursor.length - 1} breaks the constraint. "
                    "Pass only the generated ids, without the prompt's."
                )
        self._cursor = cursor
        return cursor

    def _follow_batch(self, batch: Any) -> Sequence[_Cursor]:
        """Rows are known by their contents, since beam search reorders and repeats them."""
        keys = [row.tobytes() for row in batch]
        if all(key in self._rows for key in keys):
            return [self._rows[key] for key in keys]
        last_tokens = dict(zip(keys, batch[:, -1:].tolist(), strict=True))
        parents = Counter(key[: -batch.itemsize] for key in last_tokens)
        rows = {}
        if all(parent in self._rows for parent in parents):
            for key, (token,) in last_tokens.items():
                cursor = self._rows[parent := key[: -batch.itemsize]]
                parents[parent] -= 1
                if parents[parent] and cursor.state is not None:
                    cursor = cursor._replace(state=self._constraint.fork(cursor.state))
                # A refused token ends its row: beam search fills spare beams with such tokens.
                rows[key] = self._step(cursor, token)
        # transformers stops once every row has ended, so such a batch is a new prompt too.
        if all(cursor.state is None for cursor in rows.values()):
            rows = {key: _Cursor(self._constraint.start(), 0) for key in last_tokens}
        self._rows = rows
        return [rows[key] for key in keys]


class _BudgetedProcessor(_Processor):
    def __init__(self, pattern: str, name: str, tokenizer: Any, max_tokens: int | None) -> None:
        max_tokens = checks.optional_integer(max_tokens, "max_tokens")
        vocabulary = vocabulary_of(tokenizer)
        automaton = compile_pattern(pattern, vocabulary, name)
        if max_tokens is not None and max_tokens < automaton.shortest:
            what = "the shortest match with its end-of-sequence token"
            raise BudgetError(automaton.shortest, max_tokens, what)
        super().__init__(automaton, vocabulary, max_tokens)


class RegexLogitsProcessor(_BudgetedProcessor):
    """Keeps the whole output a match of `pattern`.

    >>> gpt2 = get_tokenizer("openai-community/gpt2")
    >>> processor = RegexLogitsProcessor("yes|no", gpt2, max_tokens=5)

    Pass it to `generate` in `logits_processor`. It serves one generation at a time.

    Args:
        pattern: A regex in Rust's syntax.
        tokenizer: A transformers tokenizer, or a `TextTokenizer` over one.
        max_tokens: The output is complete within this many, its end-of-sequence token included.
    Raises: `ValueError` for an invalid pattern, and `BudgetError` if no match is that short.
    """

    def __init__(self, pattern: str, tokenizer: Any, *, max_tokens: int | None = None) -> None:
        whole = "".join(_fragments.unanchored(checks.string(pattern, "pattern")))
        super().__init__(whole, "pattern", tokenizer, max_tokens)


class JSONLogitsProcessor(_BudgetedProcessor):
    """Keeps the output valid under `schema`: a dict, JSON text or a Pydantic model.

    >>> gpt2 = get_tokenizer("openai-community/gpt2")
    >>> processor = JSONLogitsProcessor({"type": "integer"}, gpt2, max_tokens=5)

    Pass it to `generate` in `logits_processor`. It serves one generation at a time.

    Args:
        tokenizer: A transformers tokenizer, or a `TextTokenizer` over one.
        max_tokens: The output is complete within this many, its end-of-sequence token included.
        whitespace_pattern: What may stand between JSON's parts, by default one optional space.
    Raises: `SchemaError` for an unsupported schema, and `BudgetError` if no value is that short.
    """

    def __init__(
        self,
        schema: Any,
        tokenizer: Any,
        *,
        max_tokens: int | None = None,
        whitespace_pattern: str | None = None,
    ) -> None:
        if whitespace_pattern is not None:
            checks.string(whitespace_pattern, "whitespace_pattern")
        super().__init__(
            _schema.to_regex(schema, whitespace_pattern), "schema", tokenizer, max_tokens
        )


class CFGLogitsProcessor(_Processor):
    """Keeps the output on a Lark grammar. It makes no promise to finish within any budget.

    >>> gpt2 = get_tokenizer("openai-community/gpt2")
    >>> processor = CFGLogitsProcessor('start: "yes" | "no"', gpt2)

    Pass it to `generate` in `logits_processor`. It serves one generation at a time.

    Args:
        grammar: In llguidance's dialect.
        tokenizer: A transformers tokenizer, or a `TextTokenizer` over one.
    Raises: `ValueError` for an invalid grammar.
    """

    def __init__(self, grammar: str, tokenizer: Any) -> None:
        vocabulary = vocabulary_of(tokenizer)
        super().__init__(Grammar(checks.string(grammar, "grammar"), vocabulary), vocabulary, None)
