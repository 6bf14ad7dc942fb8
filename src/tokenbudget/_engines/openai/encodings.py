"""tiktoken encodings, run by splintr where it bundles the same vocabulary."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._errors import TokenizerLoadError, summary
from .. import accelerator, patterns
from ..base import Engine, mend
from ..bundled import BundledCodec
from ..byte_engine import ByteEngine, Codec
from ..seams import Seams, pairs_in

if TYPE_CHECKING:
    from tiktoken import Encoding

_DOWNLOAD_SECONDS = 120
_BUNDLED_MAX_TOKEN_BYTES = 128
# tiktoken's regex engine gives up after backtracking over a million characters.
_SAFE_PIECE_CHARS = 100_000


class _Offline(NamedTuple):
    vocabulary: str
    size: int
    pattern: str
    specials: Mapping[str, int]


_CL100K_SPECIALS = {
    "<|endoftext|>": 100257,
    "<|fim_prefix|>": 100258,
    "<|fim_middle|>": 100259,
    "<|fim_suffix|>": 100260,
    "<|endofprompt|>": 100276,
}
_O200K_SPECIALS = {"<|endoftext|>": 199999, "<|endofprompt|>": 200018}
_HARMONY_NAMES = {
    199998: "startoftext",
    199999: "endoftext",
    200002: "return",
    200003: "constrain",
    200005: "channel",
    200006: "start",
    200007: "end",
    200008: "message",
    200012: "call",
}
_HARMONY_SPECIALS = _O200K_SPECIALS | {
    f"<|{_HARMONY_NAMES.get(token, f'reserved_{token}')}|>": token
    for token in range(199998, 201088)
}
_OFFLINE = {
    "cl100k_base": _Offline("cl100k_base", 100256, patterns.CL100K, _CL100K_SPECIALS),
    "o200k_base": _Offline("o200k_base", 199998, patterns.O200K, _O200K_SPECIALS),
    "o200k_harmony": _Offline("o200k_base", 199998, patterns.O200K, _HARMONY_SPECIALS),
}
ENCODINGS = (*_OFFLINE, "gpt2", "r50k_base", "p50k_base", "p50k_edit")


class TiktokenCodec:
    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding

    def encode(self, text: str) -> Sequence[int]:
        if len(text) < _SAFE_PIECE_CHARS:
            return self._encoding.encode_ordinary(text)
        try:
            # Unlike encode_ordinary, this raises instead of panicking.
            return self._encoding.encode(text, disallowed_special=())
        except ValueError:
            return self._encode_around_long_pieces(mend(text))

    def _encode_around_long_pieces(self, text: str) -> list[int]:
        """For `" " * 1_000_000 + "x"`: find the long piece here, and have tiktoken merge it."""
        import regex

        ids: list[int] = []
        done = 0
        for piece in regex.finditer(self._encoding._pat_str, text):
            if piece.end() - piece.start() >= _SAFE_PIECE_CHARS:
                ids += self._encoding.encode_ordinary(text[done : piece.start()])
                ids += self._encoding._encode_single_piece(piece[0])
                done = piece.end()
        return ids + self._encoding.encode_ordinary(text[done:])

    def count(self, text: str) -> int:
        return len(self.encode(text))

    def count_without_gil(self, text: str) -> int:
        """Counts from the buffer behind `encode_to_numpy`, as building a list holds the GIL."""
        # With no special tokens, that call would search for one at every byte.
        if self._encoding.special_tokens_set:
            # A surrogate, a long piece, or a tiktoken without this private call.
            with suppress(ValueError, AttributeError):
                ids = self._encoding._core_bpe.encode_to_tiktoken_buffer(text, set())
                return memoryview(ids).nbytes // 4
        return self.count(text)

    def decode_bytes(self, ids: Sequence[int]) -> bytes:
        return self._encoding.decode_bytes(ids)

    def token_bytes(self, token: int) -> bytes:
        try:
            return self._encoding.decode_single_token_bytes(token)
        except (KeyError, OverflowError):
            raise KeyError(token) from None


def load_encoding(name: str, *, accelerate: bool, parse_special: bool) -> Engine:
    offline = _OFFLINE.get(name)
    if offline is None or not accelerator.available():
        return adapt_encoding(_download(name), accelerate=False, parse_special=parse_special)
    codec = BundledCodec(offline.vocabulary, offline.size)
    if accelerate:
        return _engine(
            codec,
            offline.pattern,
            offline.specials,
            parse_special=parse_special,
            vocab_size=max(offline.specials.values()) + 1,
            max_token_bytes=_BUNDLED_MAX_TOKEN_BYTES,
        )
    import tiktoken

    encoding = tiktoken.Encoding(
        name,
        pat_str=offline.pattern,
        mergeable_ranks=_ranks(codec),
        special_tokens=dict(offline.specials),
    )
    return adapt_encoding(encoding, accelerate=False, parse_special=parse_special)


def adapt_encoding(encoding: Encoding, *, accelerate: bool, parse_special: bool) -> Engine:
    ranks = encoding._mergeable_ranks
    if missing := [byte for byte in range(256) if bytes([byte]) not in ranks]:
        raise TokenizerLoadError(
            f"The encoding {encoding.name!r} has no token for the byte 0x{missing[0]:02X}, so "
            "tiktoken would panic on some texts. Give all 256 single bytes a rank."
        )
    bundled = _bundled_copy(encoding) if accelerate and accelerator.available() else None
    return _engine(
        bundled or TiktokenCodec(encoding),
        encoding._pat_str,
        encoding._special_tokens,
        parse_special=parse_special,
        vocab_size=encoding.n_vocab,
        max_token_bytes=max(map(len, ranks)),
    )


def _ranks(codec: BundledCodec) -> dict[bytes, int]:
    return dict(zip(codec.vocabulary(), range(codec.size), strict=True))


def _bundled_copy(encoding: Encoding) -> BundledCodec | None:
    """Compare contents, since anyone can give an encoding any name."""
    for offline in _OFFLINE.values():
        if (encoding._pat_str, len(encoding._mergeable_ranks)) == (offline.pattern, offline.size):
            codec = BundledCodec(offline.vocabulary, offline.size)
            return codec if _ranks(codec) == encoding._mergeable_ranks else None
    return None


def _engine(
    codec: Codec,
    pattern: str,
    specials: Mapping[str, int],
    *,
    parse_special: bool,
    vocab_size: int,
    max_token_bytes: int,
) -> Engine:
    rules = patterns.rules_for(pattern)
    # An unknown pattern may skip text, so its tokens need not add up to it.
    return ByteEngine(
        codec,
        Seams(rules, pairs_in(specials).__contains__ if parse_special else None),
        specials,
        parse_special=parse_special,
        vocab_size=vocab_size,
        max_token_chars=max_token_bytes if rules else None,
        lossless=bool(rules),
    )


def known_to_tiktoken(name: str, model: str) -> str | None:
    """The encoding of a tiktoken plugin, or of a retired model that tiktoken lists by name."""
    import tiktoken

    if name in tiktoken.list_encoding_names():
        return name
    return tiktoken.model.MODEL_TO_ENCODING.get(model)


def _download(name: str) -> Encoding:
    """tiktoken downloads with no timeout, so it runs in a thread that can be abandoned."""
    import tiktoken

    outcome: list[Any] = [TimeoutError(f"no answer in {_DOWNLOAD_SECONDS} seconds")]

    def fetch() -> None:
        try:
            outcome[0] = tiktoken.get_encoding(name)
        except Exception as error:
            outcome[0] = error

    thread = threading.Thread(target=fetch, daemon=True)
    thread.start()
    thread.join(_DOWNLOAD_SECONDS)
    result = outcome[0]
    if isinstance(result, tiktoken.Encoding):
        return result
    raise TokenizerLoadError(
        f"tiktoken could not download {name}: {summary(result)}. "
        "To work offline, point TIKTOKEN_CACHE_DIR at a cache that holds it."
    ) from result
