"""The engine for Hugging Face tokenizers."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from ..._errors import InputTooLargeError, TokenizerLoadError, missing_extra, summary
from ..accelerator import Accelerator
from ..base import TokenEngine, mend
from ..tokens import ByteTokens, Tokens
from .fast_path import FastPath, make_fast_path
from .pipeline import Pipeline, Spec

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

# For XLM-R's 250,000 pieces the accelerator takes over a second and 130 MB to build, so it is built
# only after this much text has been counted.
_LARGE_VOCABULARY = 100_000
_CHARS_BEFORE_ACCELERATING = 200_000
# The regex engine in tokenizers panics once it has backtracked over ten million characters.
_MOST_BACKTRACKING = 9_900_000
_HUGE_RUN = "|".join(f"(?<!{kind}){kind}{{{_MOST_BACKTRACKING}}}" for kind in (r"\s", "[A-Z]"))
_TOO_LONG = (
    "The text has a run of like characters that is too long for the regex engine in tokenizers, "
    "whatever max_run_chars is. Divide the text, or shorten the run."
)


class HuggingFaceEngine(TokenEngine):
    """Works on a private copy made from JSON, so the caller's tokenizer is never changed."""

    def __init__(
        self, source: str, origin: str, unigram: Any, *, accelerate: bool, parse_special: bool
    ) -> None:
        spec = json.loads(source) if unigram else None
        reference = _around(unigram, spec, origin) if spec else _parse(source, origin)
        self.reference = reference
        from tokenizers.pre_tokenizers import ByteLevel

        reference.no_truncation()
        reference.no_padding()
        if getattr(reference.model, "dropout", None):
            reference.model.dropout = None  # Dropout is for training, and would make counts random.
        reference.encode_special_tokens = not parse_special
        # Serialising it again fills in the fields and defaults that an old file lacks.
        pipeline = Pipeline(spec or json.loads(reference.to_str()), parse_special=parse_special)
        self.unknown_id = _unknown_id(pipeline, origin, ByteLevel.alphabet())
        self.prefix_ids, self.suffix_ids = _added_around(reference)
        normalizer = reference.normalizer
        self.seams = pipeline.seams(normalizer.normalize_str if normalizer else str)
        self.max_token_chars = pipeline.max_token_chars(ByteLevel.alphabet())
        self.vocab_size = reference.get_vocab_size()
        self.fast_path: FastPath | None = None
        self._deferred: Callable[[], FastPath | None] | None = None
        self._chars_read = 0
        if accelerate and unigram and self.vocab_size > _LARGE_VOCABULARY:
            self._deferred = lambda: make_fast_path(
                Pipeline(json.loads(source), parse_special=parse_special), reference
            )
        elif accelerate and (self.unknown_id is None or not pipeline.is_plain_bpe):
            self.fast_path = make_fast_path(pipeline, reference)
        self._is_unigram = pipeline.model["type"] == "Unigram"
        self._byte_level = pipeline.is_byte_level
        self._backtracks = any("Regex" in step.get("pattern", ()) for step in pipeline.splitters)

    def _accelerator_for(self, text: str) -> Accelerator | None:
        if build := self._deferred:
            self._chars_read += len(text)
            if self._chars_read > _CHARS_BEFORE_ACCELERATING:
                self._deferred = None  # Other threads go on with the reference meanwhile.
                self.fast_path = build()
        path = self.fast_path
        return path.accelerator if path and path.takes(text) else None

    def count(self, text: str) -> int:
        text = mend(text)
        if fast := self._accelerator_for(text):
            return fast.count(text)
        return len(self._encode(text, offsets=False))

    def count_without_gil(self, text: str) -> int:
        text = mend(text)
        if fast := self._accelerator_for(text):
            return fast.count_without_gil(text)
        return len(self._encode(text, offsets=False))

    def encode(self, text: str) -> Sequence[int]:
        if self._is_unigram:
            # Where two splits score the same, as in T5's "-" * 7, splintr may take the other.
            return list(self._encode(mend(text), offsets=False).ids)
        return super().encode(text)

    def _tokenize(self, text: str) -> Tokens:
        if (fast := self._accelerator_for(text)) is None:
            encoding = self._encode(text, offsets=True)
            return Tokens(encoding.ids, lambda: encoding.offsets)
        ids = fast.encode(text)
        if self._byte_level and fast.decode_bytes(ids) == text.encode():
            return ByteTokens(ids, text, fast)
        return Tokens(ids, lambda: self._encode(text, offsets=True).offsets)

    def _encode(self, text: str, *, offsets: bool) -> Encoding:
        if self._backtracks and len(text) > _MOST_BACKTRACKING and re.search(_HUGE_RUN, text):
            raise InputTooLargeError(_TOO_LONG)
        try:
            if offsets:
                return self.reference.encode(text, add_special_tokens=False)
            # A batch of one releases the GIL, and is safe after a fork.
            return self.reference.encode_batch_fast([text], add_special_tokens=False)[0]
        except BaseException as error:  # A Rust panic is not an Exception.
            if "retry-limit" in str(error):
                raise InputTooLargeError(_TOO_LONG) from error
            raise

    def decode(self, ids: Sequence[int]) -> str:
        for token in ids:
            if not 0 <= token < 2**32 or self.reference.id_to_token(token) is None:
                raise KeyError(token)
        return str(self.reference.decode(list(ids), skip_special_tokens=False))


def _parse(source: str, origin: str) -> Tokenizer:
    try:
        from tokenizers import Tokenizer
    except ImportError as error:
        raise missing_extra("hf", f"Loading {origin}") from error
    if not hasattr(Tokenizer, "encode_batch_fast") or hasattr(Tokenizer, "compile"):
        raise TokenizerLoadError(
            'This release of tokenizers is unsupported: install "tokenizers<0.24".'
        )
    try:
        return Tokenizer.from_str(source)
    except BaseException as error:  # A bad charsmap is a Rust panic, which is no Exception.
        if isinstance(error, (KeyboardInterrupt, SystemExit)):
            raise
        raise TokenizerLoadError(
            f"{origin} is not a valid tokenizer.json: {summary(error)}"
        ) from error


def _around(model: Any, spec: Spec, origin: str) -> Tokenizer:
    """Builds a private pipeline that shares the model, which for XLM-R saves 300 MB."""
    from tokenizers import AddedToken

    empty = {"type": "WordLevel", "vocab": {}, "unk_token": ""}
    tokenizer = _parse(json.dumps(spec | {"model": empty, "added_tokens": []}), origin)
    tokenizer.model = model
    for token in sorted(spec["added_tokens"], key=itemgetter("id")):
        tokenizer.add_tokens([AddedToken(**{k: v for k, v in token.items() if k != "id"})])
    return tokenizer


def _added_around(reference: Tokenizer) -> tuple[list[int], list[int]]:
    """Take off the post-processor, which would trim offsets, and return the ids that it adds."""
    from tokenizers import Encoding

    marker = reference.get_vocab_size() + 1_000_000
    probe = Encoding()
    probe.pad(1, pad_id=marker)
    ids = reference.post_process(probe).ids
    reference.post_processor = None
    at = ids.index(marker)
    return ids[:at], ids[at + 1 :]


def _unknown_id(pipeline: Pipeline, origin: str, alphabet: list[str]) -> int | None:
    """Refuse a model that would raise on the first character that it doesn't know."""
    model = pipeline.model
    if model["type"] == "Unigram":
        unknown, known = model["unk_id"], {piece for piece, _ in model["vocab"]}
    else:
        unknown, known = model["vocab"].get(model["unk_token"]), model["vocab"]
    never_needed = pipeline.has_byte_fallback or (
        model["type"] in ("BPE", "Unigram")
        and pipeline.is_byte_level
        and all(byte in known for byte in alphabet)
    )
    drops_unknown = model["type"] == "BPE" and model["unk_token"] is None
    if unknown is None and not never_needed and not drops_unknown:
        raise TokenizerLoadError(
            f"{origin} has no unknown token in its vocabulary, so tokenizers would fail on some "
            "texts. Add the model's unk_token to the vocabulary."
        )
    return None if never_needed or unknown is None else int(unknown)
