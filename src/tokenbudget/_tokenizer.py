"""The facade. It checks arguments, times calls and delegates."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ._engines import sources
from ._errors import BudgetError, TokenizerLoadError
from ._options import MAX_RUN_CHARS, SLOW_CALL_MS, EngineName, Options, check_options
from ._outline.boundaries import BOUNDARIES, Boundary
from ._public import public
from ._shorten.options import CondenseFormat, Focus, check_focus
from ._support import checks, timing
from ._support.checks import texts_in
from ._support.forks import OnceTable
from ._support.lazy import assignable_property, cached_property
from ._support.timing import timed
from ._text import counting, splitting, truncating
from ._text.chunk import Chunk
from ._text.chunking import FORMATS, Chunker, Format
from ._text.meter import Meter
from ._text.splitting import TokenCollection
from ._text.truncating import KEEPS, Keep

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._chat.budgeting import Chat
    from ._chat.trim_options import TrimOptions
    from ._fields.prompt import HasMessages
    from ._fields.results import Fit
    from ._fields.rule import Rule
    from ._io.files import File
    from ._models.limits import Limits
    from ._models.resolving import Facts
    from ._shorten.pack.packing import Packed
    from ._shorten.shortener import Condensed

AnyPath = str | os.PathLike[str]
ValueT = TypeVar("ValueT")
MessageT = TypeVar("MessageT")

_PICKLE_VERSION = 2
_ASSIGNABLE = ("name", "exact", "context_window", "max_output_tokens")
# Finding the window may ask the Hub, which a budget below any model's window can skip.
_SMALLEST_WINDOW = 64

_shared: OnceTable[TextTokenizer] = OnceTable()


class TextTokenizer:
    """Counts and cuts text for one tokenizer. It is safe to share among threads, fork and pickle.

    >>> from tokenizers import Tokenizer
    >>> TextTokenizer(Tokenizer.from_pretrained("openai-community/gpt2")).count("Hello, world!")
    4

    Use `get_tokenizer` to load one by name. In every method, `None` is the empty text, and a bad
    argument is a `TypeError` or `ValueError` that names it.

    Args:
        tokenizer: A tiktoken, tokenizers or transformers object, which is never changed.
        engine: "auto" uses the accelerator where it is proven equal, and "reference" only tiktoken
            or Hugging Face. The default is `TOKENBUDGET_ENGINE`, else "auto".
        add_special_tokens: Counts and budgets include BOS, CLS, SEP and the like.
        parse_special: A special token spelled in a text is one control token, not plain text.
        max_run_chars: A longer stretch with no place to divide it raises `InputTooLargeError`.
        slow_call_ms: A slower call logs a warning on the `tokenbudget` logger. `None` never does.
    Raises: `TokenizerLoadError` for a vocabulary that would fail on some texts.
    """

    def __init__(
        self,
        tokenizer: object,
        *,
        engine: EngineName | None = None,
        add_special_tokens: bool = False,
        parse_special: bool = False,
        max_run_chars: int = MAX_RUN_CHARS,
        slow_call_ms: float | None = SLOW_CALL_MS,
    ) -> None:
        options = check_options(
            engine, add_special_tokens, parse_special, max_run_chars, slow_call_ms
        )
        self._load(sources.from_object(tokenizer), None, options)

    @classmethod
    def _from_source(
        cls, source: sources.Source, model: str | None, options: Options
    ) -> TextTokenizer:
        self = cls.__new__(cls)
        self._load(source, model, options)
        return self

    def _load(self, source: sources.Source, model: str | None, options: Options) -> None:
        self._source = source
        self._model = model
        self._options = options
        self._meter = self._make_meter(options.parse_special, options.add_special_tokens)
        slow_ms = options.slow_call_ms
        self._slow_seconds = float("inf") if slow_ms is None else slow_ms / 1000

    def _make_meter(self, parse_special: bool, add_special_tokens: bool) -> Meter:
        accelerate = self._options.engine == "auto"
        engine = sources.engine_of(self._source, accelerate=accelerate, parse_special=parse_special)
        return Meter(engine, self._options.max_run_chars, add_special_tokens=add_special_tokens)

    def __reduce__(self) -> tuple[Any, ...]:
        state: dict[str, Any] = {
            "source": (type(self._source).__name__, self._source._asdict()),
            "model": self._model,
            "options": self._options._asdict(),
        }
        return unpickle_tokenizer, (_PICKLE_VERSION, state | {"assigned": self._assigned})

    @property
    def _assigned(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in _ASSIGNABLE if name in vars(self)}

    def __repr__(self) -> str:
        return f"<TextTokenizer {self._model or self._source.name!r}>"

    @cached_property
    def _facts(self) -> Facts:
        from ._models.resolving import facts_of

        return facts_of(self._source, self._model)

    @cached_property
    def _known_limits(self) -> Limits:
        from ._models.resolving import limits_of

        return limits_of(self._source, self._facts.model)

    @assignable_property
    def name(self) -> str:
        """The model, else the encoding, Hub id or path."""
        return self._facts.name

    @assignable_property
    def exact(self) -> bool:
        """Whether text is counted by the tokenizer that the model's maker publishes for it."""
        return self._facts.exact

    @assignable_property
    def context_window(self) -> int | None:
        """The most tokens of input and output together, if that is known."""
        return self._known_limits.context_window

    @assignable_property
    def max_output_tokens(self) -> int | None:
        return self._known_limits.max_output_tokens

    def input_budget(self, output_tokens: int) -> int:
        """What the window leaves for input, and at most the model's own limit on input.

        >>> get_tokenizer("gpt-4o").input_budget(4000), get_tokenizer("gpt-5").input_budget(4000)
        (124000, 272000)

        Returns: The tokens that are left once `output_tokens` are set aside for the answer.
        Raises: `ValueError` if the window is unknown, or the output takes all of it.
        """
        return self._limits.input_budget(
            checks.integer(output_tokens, "output_tokens", 0), self.name
        )

    @property
    def _limits(self) -> Limits:
        """The catalogue's, with any that were assigned."""
        window, output = self.context_window, self.max_output_tokens
        return self._known_limits._replace(context_window=window, max_output_tokens=output)

    def count(self, text: str | None, ceiling: int | None = None) -> int:
        """The exact number of tokens, or `ceiling + 1` as soon as there are more than `ceiling`.

        >>> tok.count("Hello, world!"), tok.count("word " * 1_000_000, ceiling=10)
        (4, 11)

        Returns: The count. A `ceiling` stops the reading early, so the cost follows it and not the
            `text`.
        Raises: `InputTooLargeError` for one endless word of over `max_run_chars`.
        """
        # Timed by hand: for a short text, a decorator would cost as much as the count.
        started = perf_counter()
        meter = self._meter
        if ceiling is None and type(text) is str and len(text) <= meter.segment_chars:
            tokens = meter.engine.count(text) + meter.overhead
        else:
            tokens = counting.count(meter, checks.text(text), self._room(ceiling)) + meter.overhead
        if (seconds := perf_counter() - started) > self._slow_seconds:
            timing.report("count", seconds, text or "")
        return tokens

    def _room(self, ceiling: int | None) -> int | None:
        """A ceiling without the added special tokens. It is negative if they alone pass it."""
        return (
            None
            if ceiling is None
            else checks.integer(ceiling, "ceiling", 0) - self._meter.overhead
        )

    def _budget(self, max_tokens: int, minimum: int | None = 0) -> int:
        """The checked budget. One within the window is lowered until CLS and SEP fit too."""
        max_tokens = checks.integer(max_tokens, "max_tokens", minimum)
        engine = self._meter.engine
        uncounted = len(engine.prefix_ids) + len(engine.suffix_ids) - self._meter.overhead
        is_small = max_tokens + uncounted <= _SMALLEST_WINDOW and "context_window" not in vars(self)
        window = None if is_small or not uncounted else self.context_window
        if window is None or max_tokens > window:
            return max_tokens
        return min(max_tokens, max(window - uncounted, 0))

    @timed
    def fits(self, text: str | None, max_tokens: int) -> bool:
        """Whether the text has at most `max_tokens`. The cost follows the budget, not the text.

        >>> tok.fits("Hello, world!", 3)
        False

        Returns: `True` if `text` is within the budget.
        Raises: `InputTooLargeError` for one endless word of over `max_run_chars`.
        """
        room = self._budget(max_tokens, minimum=None) - self._meter.overhead
        return counting.count(self._meter, checks.text(text), room) <= room

    @timed
    def count_batch(self, texts: Iterable[str | None], ceiling: int | None = None) -> list[int]:
        """`count` of each text, on all cores if there is enough to count.

        >>> tok.count_batch(["Hello, world!", "Hi"])
        [4, 1]

        Args:
            texts: Strings, or a pandas, polars or pyarrow column, whose nulls are empty texts.
            ceiling: As in `count`, for each text.
        Returns: A list of the counts, in order.
        Raises: `InputTooLargeError` for one endless word of over `max_run_chars`.
        """
        counts = counting.count_batch(self._meter, [*texts_in(texts)], self._room(ceiling))
        return [tokens + self._meter.overhead for tokens in counts]

    def batches(
        self, texts: Iterable[str | None], max_tokens: int, *, max_items: int | None = None
    ) -> Iterator[list[str]]:
        """Lazy groups of the texts, in order, for an API that caps the tokens of a request.

        >>> list(tok.batches(["one two", "three", "four five"], 3))
        [['one two', 'three'], ['four five']]

        Returns: An iterator of lists of `texts`, each within `max_tokens` and `max_items`.
        Raises: `BudgetError`, with its index, for a text that is over the cap alone.
        """
        return counting.batches(
            self._meter,
            texts_in(texts),
            checks.integer(max_tokens, "max_tokens", 0),
            checks.optional_integer(max_items, "max_items", 1),
        )

    @timed
    def count_stream(self, pieces: Iterable[str], ceiling: int | None = None) -> int:
        """`count` of the pieces joined, in constant memory. They may be cut anywhere.

        >>> tok.count_stream(["Hel", "lo, wor", "ld!"])
        4

        Returns: The count of all the `pieces`, or `ceiling + 1` as soon as it passes `ceiling`.
        Raises: `InputTooLargeError` for one endless word of over `max_run_chars`.
        """
        pieces = [pieces] if isinstance(pieces, str) else checks.items(pieces, "pieces")
        checked = (checks.text(piece, "Each of pieces") for piece in pieces)
        return (
            counting.count_stream(self._meter, checked, self._room(ceiling)) + self._meter.overhead
        )

    @timed
    def count_file(
        self,
        file: File,
        ceiling: int | None = None,
        *,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        extract: bool = False,
    ) -> int:
        """`count` of a path or an open file, which may be compressed, in constant memory.

        >>> import io
        >>> tok.count_file(io.BytesIO(b"Hello, world!"))
        4

        Args:
            file: A path, or an open text or binary file.
            ceiling: As in `count`.
            encoding, errors, newline: As in `open`. The default encoding is the BOM's, else UTF-8.
            extract: Counts a document as `read_document` gives it.
        Returns: The count.
        Raises: `OSError` if it can't be opened, `BinaryFileError` if it is no text, and
            `ValueError` if it is damaged or in another encoding.
        """
        from ._io.decoding import Decoding
        from .documents._reading import read_pieces

        room, decoding = self._room(ceiling), Decoding(encoding, errors, newline)
        pieces = read_pieces(file, decoding, "all" if checks.flag(extract, "extract") else None)
        with closing(pieces):
            return counting.count_stream(self._meter, pieces, room) + self._meter.overhead

    @timed
    def encode(self, text: str | None) -> list[int]:
        """The token ids.

        >>> tok.encode("Hello, world!")
        [9906, 11, 1917, 0]

        Returns: A list of the ids of `text`.
        Raises: `TokenBudgetError` for Claude, whose tokens are not known.
        """
        return splitting.encode(self._meter, checks.text(text))

    @timed
    def decode(self, ids: Iterable[int]) -> str:
        """The tokenizer's own decoding, which can be lossy. To cut a text, use `truncate`.

        >>> tok.decode([9906, 11, 1917, 0])
        'Hello, world!'

        Returns: The text of `ids`, special tokens included.
        Raises: `ValueError` for an id that isn't in the vocabulary, and `TokenBudgetError` for
            Claude.
        """
        checked = [
            token if type(token) is int else checks.integer(token, "Each of ids")
            for token in checks.items(ids, "ids")
        ]
        try:
            return self._meter.require_ids().decode(checked)
        except KeyError as error:
            raise ValueError(f"ids holds {error}, which is not in the vocabulary.") from None

    @timed
    def split(self, text: str | None) -> list[str]:
        """One piece of the text per token. A character that spans tokens goes to its last.

        >>> tok.split("Hi 🦩")
        ['Hi', ' ', '', '🦩']

        Returns: A list of strings that join back to `text`.
        Raises: `TokenBudgetError` for Claude, whose tokens are not known.
        """
        return list(TokenCollection(self._meter, checks.text(text)))

    @timed
    def split_and_slice(self, text: str | None) -> TokenCollection:
        """The pieces of `split` as a sequence that makes them on demand.

        >>> tok.split_and_slice("One two three").slice(1)
        [' two', ' three']

        Returns: A `TokenCollection` of `text`.
        Raises: `TokenBudgetError` for Claude, whose tokens are not known.
        """
        return TokenCollection(self._meter, checks.text(text))

    @timed
    def truncate(
        self,
        text: str | None,
        max_tokens: int,
        *,
        keep: Keep = "head",
        marker: str = "",
        boundary: Boundary = "token",
    ) -> str:
        """The text if it fits, else a slice of it that does, with `marker` where text was removed.

        >>> tok.truncate("One two three four five six", 5, keep="both", marker=" …")
        'One two … five six'

        Args:
            text: It is only sliced, never decoded, so no character is cut in half.
            max_tokens: A negative one removes that many tokens, so clamp one that you compute.
            keep: "head", "tail" or "both".
            marker: It counts within the budget, and is left out if it can't fit.
            boundary: Where a cut may fall: "token", "word", "sentence", "line" or "paragraph".
        Returns: The string.
        Raises: `BudgetError` if `add_special_tokens` alone needs more than the budget.
        """
        meter, text = self._meter, checks.text(text)
        max_tokens = self._budget(max_tokens, minimum=None)
        checks.choice(keep, "keep", KEEPS)
        checks.string(marker, "marker")
        checks.choice(boundary, "boundary", BOUNDARIES)
        room = (
            meter.room(max_tokens) if max_tokens >= 0 else counting.count(meter, text) + max_tokens
        )
        return truncating.truncate(meter, text, max(room, 0), keep, marker, boundary)

    @timed
    def condense(
        self,
        text: str | None,
        max_tokens: int,
        *,
        format: CondenseFormat = "auto",
        query: str | None = None,
        score: Callable[[list[str]], Iterable[Any]] | None = None,
    ) -> Condensed:
        """What a reader needs from anywhere in the text, word for word, with every gap marked.

        >>> log = "INFO ok\\n" * 500 + "ERROR disk full\\n" + "INFO ok\\n" * 500
        >>> "ERROR disk full" in tok.condense(log, 50).text
        True

        Args:
            text: All of it is read, unlike in `truncate`.
            max_tokens: The budget, marks included.
            format: What the text is, such as "log", "diff", "code", "markdown", "json" or "text".
            query: Words to match. What is relevant to them stays first.
            score: Is given a list of passages, and returns a number for each. Beside a `query`, it
                is given at most 256.
        Returns: A `Condensed`, whose `text` is also its `str()`.
        Raises: `InputTooLargeError` for over 100 million characters.
        """
        from ._shorten.shortener import condense

        focus = check_focus(format, query, score)
        return condense(self._meter, checks.text(text), self._budget(max_tokens), focus)

    def pack(
        self,
        sources: AnyPath | Iterable[AnyPath] | Mapping[str, str],
        max_tokens: int,
        *,
        query: str | None = None,
        score: Callable[[list[str]], Iterable[Any]] | None = None,
        include: Iterable[str] = (),
        exclude: Iterable[str] = (),
        mask_secrets: bool = True,
        encoding: str | None = None,
        errors: str | None = None,
    ) -> Packed:
        """What matters among many files, each under its name, after a map of them all.

        >>> print(tok.pack({"fares.txt": "Oban: 12"}, 20).text.strip())
        ## fares.txt
        ```
        Oban: 12
        ```

        Args:
            sources: A folder, a file, several of those, or a mapping from names to texts. In a
                folder, links and the files that are hidden, git-ignored or made for secrets are
                skipped.
            max_tokens: The budget, names and marks included.
            query: Words to match. What is relevant to them stays first.
            score: Is given a list of passages, and returns a number for each. Beside a `query`, it
                is given at most 256.
            include, exclude: Patterns as in `.gitignore`.
            mask_secrets: Replaces keys and passwords by `[secret removed]`.
            encoding, errors: As in `open`.
        Returns: A `Packed`, whose `text` is also its `str()`.
        Raises: `OSError` or `ValueError` for a named file that can't be read, or nothing to read,
            and `BudgetError` if nothing can be shown.
        """
        from ._io.decoding import Decoding
        from ._shorten.pack.packing import pack
        from ._shorten.pack.sources import Sources

        started, masks = perf_counter(), checks.flag(mask_secrets, "mask_secrets")
        budget, focus = self._budget(max_tokens), check_focus("auto", query, score)
        read = Sources(sources, include, exclude, Decoding(encoding, errors))
        packed = pack(self._meter, read, budget, focus, masks=masks)
        if (seconds := perf_counter() - started) > self._slow_seconds:
            timing.report_size(
                "pack", seconds, f"{sum(map(len, read.texts.values())):,} characters"
            )
        return packed

    def chunk(
        self,
        text: str | None,
        max_tokens: int,
        *,
        overlap: int = 0,
        boundary: Boundary = "sentence",
        format: Format | None = None,
        context: bool = False,
    ) -> Iterator[Chunk]:
        """Lazy chunks that cover the text. Each has at most `max_tokens`, overlap included.

        >>> [chunk.text for chunk in tok.chunk("It rained. We left.", 4)]
        ['It rained.', ' We left.']

        Args:
            text: Each chunk is a slice of it.
            overlap: The most tokens to repeat from the chunk before.
            boundary: As in `truncate`. With no `format`, chunks are at least 90% full.
            format: "auto", "text", "markdown" or "code". A paragraph, section or block that fits is
                then never split.
            context: Gives each chunk its headings, table header or signatures, within the same
                limit. It implies `format="auto"`.
        Returns: An iterator of `Chunk`.
        Raises: `BudgetError` if one character takes more than `max_tokens`.
        """
        text = checks.text(text)
        chunks = self._chunker(max_tokens, overlap, boundary, format, context).chunks(text)
        return timing.timed_iteration(chunks, "chunk", text, self._slow_seconds)

    def _chunker(
        self,
        max_tokens: int,
        overlap: int,
        boundary: Boundary,
        format: Format | None = None,
        context: bool = False,
    ) -> Chunker:
        max_tokens = self._budget(max_tokens)
        overlap = checks.integer(overlap, "overlap", 0)
        checks.choice(boundary, "boundary", BOUNDARIES)
        if max_tokens <= self._meter.overhead:
            raise BudgetError(self._meter.overhead + 1, max_tokens, "a chunk (see max_tokens)")
        if overlap >= max_tokens:
            raise ValueError(f"overlap ({overlap}) must be below max_tokens ({max_tokens}).")
        if checks.flag(context, "context") and format is None and boundary == "sentence":
            format = "auto"
        if checks.choice(format, "format", (None, *FORMATS)) is None:
            return Chunker(self._meter, max_tokens, overlap, boundary)
        if boundary != "sentence":
            raise ValueError(f"format chooses where to cut, so leave out boundary={boundary!r}.")
        from ._outline.outline import Outline
        from ._shorten.condense.detecting import detect
        from ._text.structured import OUTLINES, ContextChunker, OutlineChunker

        def outline_of(text: str) -> Outline:
            return OUTLINES.get(detect(text) if format == "auto" else str(format), Outline)(text)

        kind = ContextChunker if context else OutlineChunker
        return kind(self._meter, max_tokens, overlap, outline_of)

    @overload
    def fit(
        self,
        obj: ValueT,
        max_tokens: int,
        truncate_order: Iterable[Any] | None = None,
        *,
        rules: Mapping[Any, Rule] | None = None,
        render: Callable[[ValueT], str],
        query: str | None = None,
        score: Callable[[list[str]], Iterable[Any]] | None = None,
    ) -> Fit[ValueT, str, None]: ...
    @overload
    def fit(
        self,
        obj: ValueT,
        max_tokens: int,
        truncate_order: Iterable[Any] | None = None,
        *,
        rules: Mapping[Any, Rule] | None = None,
        render: Callable[[ValueT], list[Any] | HasMessages],
        query: str | None = None,
        score: Callable[[list[str]], Iterable[Any]] | None = None,
    ) -> Fit[ValueT, None, list[Any]]: ...
    @overload
    def fit(
        self,
        obj: ValueT,
        max_tokens: int,
        truncate_order: Iterable[Any] | None = None,
        *,
        rules: Mapping[Any, Rule] | None = None,
        render: Callable[[ValueT], list[Any] | HasMessages] | None = None,
        query: str | None = None,
        score: Callable[[list[str]], Iterable[Any]] | None = None,
    ) -> Fit[ValueT, None]: ...
    @timed
    def fit(
        self,
        obj: Any,
        max_tokens: int,
        truncate_order: Iterable[Any] | None = None,
        *,
        rules: Mapping[Any, Rule] | None = None,
        render: Callable[[Any], Any] | None = None,
        query: str | None = None,
        score: Callable[[list[str]], Iterable[Any]] | None = None,
    ) -> Fit:
        """Cut the fields of a prompt until it fits, keeping what matters in each, with cuts marked.

        >>> fields = {"question": "Why?", "doc": "It rained all day in Oban."}
        >>> tok.fit(fields, 9, render="{doc} {question}".format_map).text
        'It rained… Oban. Why?'

        Args:
            obj: A dict, a dataclass, a Pydantic model or a NamedTuple. It is never changed.
            max_tokens: The budget.
            truncate_order: Keys or paths, of which the first is cut first. A list inside it is a
                tier whose largest fields shrink first, and `...` stands for the keys that it
                doesn't name.
            rules: A `Rule` for some keys or paths, such as `{"question": Rule(pinned=True)}`.
            render: Makes the prompt from the fields, as a string or a list of messages, and that is
                what fits. Without it only the values count. For JSON, pass `json.dumps`.
            query: Words to match. What is relevant to them stays first.
            score: Is given a list of passages, and returns a number for each. Beside a `query`, it
                is given at most 256.
        Returns: A `Fit`, with the cut fields as `value`, and the prompt as `text` or `messages`.
        Raises: `BudgetError` if the template and the pinned fields alone are over the budget.
        """
        focus = check_focus("auto", query, score)
        return self._fit(obj, max_tokens, truncate_order, rules, render, focus, by_kind=True)

    @timed
    def truncate_object(
        self,
        obj: ValueT,
        max_tokens: int,
        truncate_order: Iterable[Any] | None = None,
        *,
        rules: Mapping[Any, Rule] | None = None,
        render: Callable[[ValueT], str | list[Any] | HasMessages] | None = None,
    ) -> ValueT:
        """A copy of `obj` whose fields fit together. It is as `fit`, but a text keeps its start.

        >>> tok.truncate_object({"title": "Rain", "body": "It rained all day."}, 3, ["body"])
        {'title': 'Rain', 'body': 'It r'}

        Args:
            obj: A dict, a dataclass, a Pydantic model or a NamedTuple. It is never changed.
            max_tokens: The budget.
            truncate_order: Keys or paths, of which the first is cut first. A list inside it is a
                tier whose largest fields shrink first, and `...` stands for the keys that it
                doesn't name.
            rules: A `Rule` for some keys or paths, such as `{"question": Rule(pinned=True)}`.
            render: Makes the prompt from the fields, as a string or a list of messages, and that is
                what fits. Without it only the values count. For JSON, pass `json.dumps`.
        Returns: The copy, of the same type.
        Raises: `BudgetError` if the template and the pinned fields alone are over the budget.
        """
        fitted: Fit[ValueT] = self._fit(obj, max_tokens, truncate_order, rules, render, Focus())
        return fitted.value

    def _fit(
        self,
        obj: Any,
        max_tokens: int,
        order: Any,
        rules: Any,
        render: Any,
        focus: Focus,
        by_kind: bool = False,
    ) -> Fit:
        from ._fields.fitting import fit
        from ._fields.nodes import Job

        is_rendered = checks.function(render, "render") is not None
        budget = self._budget(max_tokens)
        job = Job(self._meter, budget, lambda: self._chat, is_rendered, by_kind, focus)
        return fit(job, obj, order, rules, render)

    @timed
    def truncate_json(
        self,
        data: Any,
        max_tokens: int,
        *,
        pin: Iterable[Any] = (),
        drop: Iterable[Any] = (),
        marks: bool = True,
        default: Callable[[Any], Any] | None = None,
        prefer: Iterable[Any] = (),
        query: str | None = None,
    ) -> str:
        """Valid JSON that fits, from JSON text or a Python value. Long strings and arrays give way.

        >>> tok.truncate_json({"ids": list(range(1000)), "status": "ok"}, 20)
        '{"ids":[0,1,2,3,"… 996 more"],"status":"ok"}'

        Args:
            data: JSON text, or a value.
            max_tokens: The budget.
            pin, drop: Paths that stay whole, such as `"items.*.title"`, and paths that always go.
            marks: Says in the JSON what was cut.
            default: As in `json.dumps`.
            prefer, query: After the pins come these paths, which may be shortened, and then what is
                relevant to those words.
        Returns: JSON text.
        Raises: `BudgetError` if the pins don't fit, `ValueError` for invalid JSON, and `TypeError`
            for a value that has none.
        """
        from ._shorten.json.shortening import truncate_json

        return truncate_json(
            self._meter,
            data,
            self._budget(max_tokens),
            pin=list(checks.items(pin, "pin")),
            drop=list(checks.items(drop, "drop")),
            marks=checks.flag(marks, "marks"),
            default=checks.function(default, "default"),
            prefer=list(checks.items(prefer, "prefer")),
            query=checks.optional_string(query, "query"),
        )

    @timed
    def count_messages(
        self,
        messages: Iterable[Any],
        *,
        tools: Iterable[Any] | None = None,
        system: str | Iterable[Any] | None = None,
        model: str | None = None,
        add_generation_prompt: bool = True,
    ) -> int:
        """The input tokens of a chat request, by its model's rules or the tokenizer's template.

        >>> tok.count_messages([{"role": "user", "content": "hello"}])
        8

        Args:
            messages: Dicts or objects, of any supported API or framework.
            tools, system: The request's tools, and system text that is outside the list.
            model: Whose rules apply, if not this tokenizer's model's.
            add_generation_prompt: `False` counts a training example, which asks for no reply.
        Returns: The count. `count_request` also says whether it is an estimate.
        Raises: `MalformedMessageError` for a message that can't be read, and `ValueError` if the
            tokenizer has neither a model nor a chat template.
        """
        from ._chat.formats.requests import read_messages

        envelope, listed = read_messages(messages, tools, system, model)
        envelope.expects_reply = checks.flag(add_generation_prompt, "add_generation_prompt")
        return self._chat.tokens(envelope, listed)

    @timed
    def truncate_messages(
        self,
        messages: Iterable[MessageT],
        max_tokens: int,
        *,
        tools: Iterable[Any] | None = None,
        system: str | Iterable[Any] | None = None,
        model: str | None = None,
        counter: Callable[[list[MessageT]], int] | None = None,
        **options: Unpack[TrimOptions],
    ) -> list[MessageT]:
        """The part of a history that matters most, fits, and that its API accepts.

        >>> turns = [{"role": role, "content": "word " * 20} for role in ["user", "assistant"] * 2]
        >>> len(tok.truncate_messages(turns, 60))
        2

        Args:
            messages: Dicts or objects, of any supported API or framework.
            tools, system: The request's tools, and system text that is outside the list.
            model: Whose rules apply, if not this tokenizer's model's.
            max_tokens: The budget, tools and system text included.
            counter: Is given a list of messages, and returns their tokens, in place of our count.
            options: Such as `pin` and `keep_results`. `help(TrimOptions)` describes each.
        Returns: A new list. The system prompt, the task and the latest steps stay.
        Raises: `BudgetError` if even those can't be made to fit, and `MalformedMessageError` for a
            message that can't be read or a call with no result.
        """
        from ._chat.formats.requests import read_messages
        from ._chat.trim_options import CheckedOptions

        checked, max_tokens = (
            CheckedOptions.of(options),
            checks.integer(max_tokens, "max_tokens", 0),
        )
        if checks.function(counter, "counter") and (tools is not None or system is not None):
            raise ValueError("counter covers the whole request, so leave out tools and system.")
        envelope, listed = read_messages(messages, tools, system, model)
        trimmed = self._chat.trim(envelope, listed, max_tokens, checked, counter)
        trimmed.warn()
        return trimmed.raws

    @timed
    def recall(
        self,
        messages: Iterable[Any],
        max_tokens: int,
        *,
        query: str | None = None,
        ref: str | int | None = None,
        line: int | None = None,
    ) -> str:
        """Excerpts of a history, word for word, each under its speaker and reference.

        >>> print(tok.recall([{"role": "user", "content": "My cat is Miso."}], 50, query="cat"))
        [user, ref 0]
        My cat is Miso.

        Args:
            messages: The whole history, before any trim.
            max_tokens: The budget.
            query, ref, line: Words to search for, a call's id or a message's index, and the line of
                that to read on from. They may come from a model, so a mistake in them gets advice
                for an answer.
        Returns: The text to give the model.
        Raises: `MalformedMessageError` for a message that can't be read.
        """
        from ._chat.formats.requests import read_messages
        from ._chat.recall import recall

        room = self._meter.room(self._budget(max_tokens))
        return recall(self._meter, read_messages(messages)[1], room, query, ref, line)

    @cached_property
    def _chat(self) -> Chat:
        from ._chat.budgeting import Chat, Template

        owner = sources.template_of(self._source)
        template = None if owner is None else Template(owner, lambda: self._template_meter)
        meter = Meter(self._meter.engine, self._options.max_run_chars, add_special_tokens=False)
        name, is_openai = self._model or self._source.name, sources.is_tiktoken(self._source)
        return Chat(meter, name, self._facts.model, template, is_openai=is_openai)

    @cached_property
    def _template_meter(self) -> Meter:
        """For what a chat template writes, in which special tokens are meant as such."""
        return self._make_meter(parse_special=True, add_special_tokens=False)


def shared(source: sources.Named, model: str | None, options: Options) -> TextTokenizer:
    """The one tokenizer of that name and those options."""
    make = partial(TextTokenizer._from_source, source, model, options)
    return _shared.get((source.place, model, options), make, source.stamp)


@public()
def unpickle_tokenizer(version: int, state: dict[str, Any]) -> TextTokenizer:
    """Every pickled tokenizer comes back through here. `state` names no class of ours."""
    if version > _PICKLE_VERSION:
        raise TokenizerLoadError(
            f"This tokenizer was pickled in format {version}, by a newer tokenbudget. Upgrade it."
        )
    kind, fields = state["source"]
    source = getattr(sources, kind)(**fields)
    options = Options(**state["options"])
    if isinstance(source, sources.Named):
        tok = shared(source, state["model"], options)
        if tok._assigned == state["assigned"]:
            return tok
    # What was assigned belongs to this copy, not to everyone who loads that name.
    tok = TextTokenizer._from_source(source, state["model"], options)
    vars(tok).update(state["assigned"])
    return tok
