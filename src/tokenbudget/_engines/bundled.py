"""The vocabularies that ship inside splintr, which load with no network."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, partial

from .._errors import TokenizerLoadError, summary
from .._support.lazy import cached_property
from .accelerator import Accelerator
from .base import Engine, mend
from .byte_engine import ByteEngine, Codec
from .seams import CANDIDATES, LINE_STARTS, WORD_ENDS, Seams, pairs_in

_BYTE_LEVEL = ("deepseek_v3", "glm4", "kimi_k2", "llama3", "mistral_v3", "olmo2", "phi4", "qwen3")
_SENTENCEPIECE = ("codellama", "gemma2", "gemma3", "llama2", "mistral_v1", "mistral_v2")
OPEN_VOCABULARIES = tuple(sorted(_BYTE_LEVEL + _SENTENCEPIECE))


class BundledCodec:
    """The first `size` tokens of a bundled vocabulary, with special strings read as text."""

    def __init__(self, name: str, size: int | None = None) -> None:
        try:
            import splintr
        except ImportError as error:
            raise TokenizerLoadError(
                f"{name} ships in splintr-rs, which cannot be imported: {summary(error)}"
            ) from error
        self._accelerator = Accelerator(partial(splintr.Tokenizer.from_pretrained, name))
        self.size = size or splintr.base_vocab_size(name)
        # splintr adds special tokens of its own, such as <|user|>, which its flat calls match.
        self._flat_specials = self._accelerator.native.special_tokens()
        self.specials = {s: i for s, i in self._flat_specials.items() if i < self.size}
        # One character is found by memchr, many times faster than a longer string.
        self._openers = tuple({special[0] for special in self._flat_specials})
        # Checking for their common prefix first avoids compiling the slow pattern for most texts.
        self._prefix = "<|" if all(s.startswith("<|") for s in self._flat_specials) else ""
        if name in _SENTENCEPIECE:
            # Flat calls also match pieces that aren't listed as special, such as Gemma's <s>.
            self._openers, self._prefix, self._flat_special = ("",), "", re.compile("")

    @cached_property
    def _flat_special(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self._flat_specials)))

    def _spells_special(self, text: str) -> bool:
        for opener in self._openers:
            if opener in text:
                return self._prefix in text and self._flat_special.search(text) is not None
        return False

    def count(self, text: str) -> int:
        try:
            if self._spells_special(text):
                return len(self._accelerator.native.encode_ordinary(text))
            return len(self._accelerator.native.encode_flat(text)) // 4
        except UnicodeEncodeError:
            return self.count(mend(text))

    def count_without_gil(self, text: str) -> int:
        if self._spells_special(text):
            return self.count(text)
        try:
            return self._accelerator.count_without_gil(text)
        except UnicodeEncodeError:
            return self.count_without_gil(mend(text))

    def encode(self, text: str) -> Sequence[int]:
        if self._spells_special(text):
            return self._accelerator.native.encode_ordinary(text)
        return self._accelerator.encode(text)

    def decode_bytes(self, ids: Sequence[int]) -> bytes:
        return self._accelerator.decode_bytes(ids)

    def token_bytes(self, token: int) -> bytes:
        try:
            if 0 <= token < self.size:
                return self._accelerator.native.decode_token_bytes(token)
        except ValueError:
            pass  # Some vocabularies have unused ids.
        raise KeyError(token)

    def vocabulary(self) -> list[bytes]:
        return list(map(self._accelerator.native.decode_token_bytes, range(self.size)))


def load_open_vocabulary(name: str, *, parse_special: bool) -> Engine:
    codec = BundledCodec(name)
    specials = list(codec.specials) if parse_special else []
    if name in _BYTE_LEVEL:
        seams = Seams(WORD_ENDS + LINE_STARTS, pairs_in(specials).__contains__)
    else:
        seams = sentencepiece_seams(codec, specials, codec.size)
    return ByteEngine(
        codec,
        seams,
        codec.specials,
        parse_special=parse_special,
        vocab_size=codec.size,
        max_token_chars=None,
        lossless=name in _BYTE_LEVEL,
    )


def sentencepiece_seams(codec: Codec, specials: list[str], size: int) -> Seams:
    """A seam lies between two characters that are never adjacent inside a token."""

    @cache
    def joined() -> set[str]:
        tokens = (codec.token_bytes(token).decode(errors="ignore") for token in range(size))
        return pairs_in([*specials, *tokens])

    special_ends = {special[-1] for special in specials}
    return Seams(
        CANDIDATES,
        lambda pair: pair.replace("▁", " ") in joined() or pair[0] in special_ends,
        needs_lead=codec.token_bytes(codec.encode("a")[0]).startswith(b" "),
    )
