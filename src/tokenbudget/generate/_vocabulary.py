"""The bytes that each token adds to the output."""

from __future__ import annotations

import hashlib
import json
import weakref
from typing import Any

from .. import _tooling
from .._engines.huggingface import loading
from .._engines.huggingface.pipeline import BYTE_FALLBACK, Pipeline
from .._support.checks import wrong_type
from .._support.lazy import cached_property
from .._tokenizer import TextTokenizer

# Byte-level vocabularies spell printable bytes as themselves, and the rest from U+0100 on.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(0x100 + index): byte for index, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))
}

_known: weakref.WeakKeyDictionary[Any, Vocabulary] = weakref.WeakKeyDictionary()


class Vocabulary:
    """Added and unknown tokens have no bytes here, so they are never generated."""

    def __init__(self, tokenizer: Any) -> None:
        pipeline = Pipeline(json.loads(loading.serialise(tokenizer)), parse_special=True)
        model = pipeline.model
        if model["type"] == "Unigram":
            ids = {piece: index for index, (piece, _) in enumerate(model["vocab"])}
        else:
            ids = model["vocab"]
        marks_spaces = "▁" in json.dumps(
            [pipeline.normalizers, pipeline.splitters], ensure_ascii=False
        )
        affixes = model.get("continuing_subword_prefix") or model.get("end_of_word_suffix")
        if affixes or not (pipeline.is_byte_level or marks_spaces):
            raise ValueError(
                "tokenizer must be byte-level or SentencePiece-style: "
                f"the tokens of this {model['type']} one don't join into exact text."
            )
        self.size: int = len(tokenizer)
        self.eos: int = tokenizer.eos_token_id
        skipped = {token["id"] for token in pipeline.added}
        skipped |= {self.eos, model.get("unk_id"), ids.get(model.get("unk_token"))}
        spell = _byte_level if pipeline.is_byte_level else _sentencepiece
        spelled = ((index, spell(piece)) for piece, index in ids.items() if index not in skipped)
        self.tokens = {index: data for index, data in spelled if data}
        #: The fewest scores that a model must give.
        self.width = max(self.eos, *self.tokens) + 1
        self.digest = hashlib.sha256(repr((self.eos, self.tokens)).encode()).digest()

    @cached_property
    def ids_by_bytes(self) -> dict[bytes, list[int]]:
        """`▁` and `<0x20>`, for one, are the same byte."""
        found: dict[bytes, list[int]] = {}
        for index, data in self.tokens.items():
            found.setdefault(data, []).append(index)
        return found


def _byte_level(piece: str) -> bytes:
    return bytes(map(_BYTE_OF.__getitem__, piece)) if _BYTE_OF.keys() >= {*piece} else b""


def _sentencepiece(piece: str) -> bytes:
    return bytes.fromhex(piece[3:5]) if piece in BYTE_FALLBACK else piece.replace("▁", " ").encode()


def vocabulary_of(tokenizer: Any) -> Vocabulary:
    inner = _tooling.pretrained(tokenizer) if isinstance(tokenizer, TextTokenizer) else tokenizer
    if not hasattr(inner, "eos_token_id"):
        expected = "a transformers tokenizer, or a TextTokenizer over one (a Hub id or a folder)"
        raise wrong_type("tokenizer", expected, tokenizer)
    if inner.eos_token_id is None:
        raise ValueError("tokenizer has no eos_token, so an output could never end.")
    known = _known.get(inner)
    if known is None or (known.size, known.eos) != (len(inner), inner.eos_token_id):
        known = _known[inner] = Vocabulary(inner)
    return known
