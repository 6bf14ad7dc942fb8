"""The vocabulary in a GGUF file, run by splintr as llama.cpp runs it."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from .._errors import TokenizerLoadError, summary
from .._io import gguf
from . import patterns
from .accelerator import Accelerator
from .base import Engine, mend
from .bundled import load_open_vocabulary, sentencepiece_seams
from .byte_engine import ByteEngine, Codec
from .seams import Seams, pairs_in


class Splitting(NamedTuple):
    """How a text is split into words, by patterns that are applied one after another."""

    patterns: tuple[str, ...]
    #: Whether a word that is a token is taken whole, even if no merges lead to it.
    takes_whole_words: bool = False
    #: Whether a text starts with BOS, where the file doesn't say.
    adds_bos: bool = False


_CJK = "[\u4e00-\u9fa5\u0800-\u4e00\uac00-\ud7ff]+"
# By the names that llama.cpp takes in `tokenizer.ggml.pre`.
_SPLITTINGS = {
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 lfm2": Splitting(
        (patterns.LLAMA3,), takes_whole_words=True, adds_bos=True
    ),
    "dbrx smaug-bpe chatglm-bpe": Splitting((patterns.LLAMA3,)),
    "qwen2 deepseek-r1-qwen stablelm2 hunyuan solar-open megrez kormo grok-2": Splitting(
        (patterns.QWEN2,)
    ),
    "qwen35": Splitting((patterns.QWEN35,)),
    "gpt-2 phi-2 mpt olmo jais trillion granite-docling exaone4 gigachat mellum": Splitting(
        (patterns.GPT2,)
    ),
    "starcoder refact command-r smollm codeshell exaone minerva-7b": Splitting(
        (r"\p{N}", patterns.GPT2)
    ),
    "tekken": Splitting((patterns.GGUF_TEKKEN,), takes_whole_words=True, adds_bos=True),
    "gpt-4o llama4 minimax-m2": Splitting((patterns.GGUF_O200K,)),
    "deepseek-v3 hunyuan-dense": Splitting(patterns.DEEPSEEK),
    "deepseek-coder": Splitting(("[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _CJK, r"\p{N}")),
    "deepseek-llm": Splitting(
        (
            "[\r\n]",
            r"\s?[\p{Lu}\p{Ll}\p{Lt}]+",
            "\\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3000-\u3002]+",
            r"\s+$",
            _CJK,
            r"\p{N}+",
        )
    ),
}
_BY_NAME = {name: each for names, each in _SPLITTINGS.items() for name in names.split()}
# For a name that isn't listed. It splits at every digit, so that counts err high.
_GUESSED = Splitting((patterns.QWEN2,))
# For a kind of vocabulary that we don't run, such as BERT's.
_STAND_IN = "mistral_v2"

# The values of `tokenizer.ggml.token_type`. A user's tokens are matched even in plain text.
_UNKNOWN, _CONTROL, _USER_DEFINED = 2, 3, 4
# llama.cpp takes these for control tokens, whatever type the file gives them.
_ENDS_OF_TURNS = "</s> <eos> <end_of_turn> <|end|> <|endoftext|> <|eot_id|> <|im_end|>".split()
_CACHED_WORDS, _LONGEST_CACHED_WORD = 1 << 16, 64
# No token holds this character, so nothing merges across it.
_BARRIER = "\U0010fffd"


class GgufVocabulary:
    """What a file's header says about its tokenizer."""

    def __init__(self, path: str) -> None:
        try:
            header = gguf.read_header(path)
        except OSError as error:
            raise TokenizerLoadError(f"Cannot read {path}: {error.strerror}.") from error
        except ValueError as error:
            raise TokenizerLoadError(str(error)) from error
        self._path, self._values, self.window = path, header.values, header.window
        self._tokens, self._kind = self._value("tokens"), self._value("model")
        if not (isinstance(self._tokens, list) and self._tokens):
            raise TokenizerLoadError(
                f"{path} has no vocabulary. If it is one part of a model, pass the first part."
            )
        self._splitting = _BY_NAME.get(self._value("pre")) if self._kind == "gpt2" else None
        self.is_exact = self._kind in ("llama", "gemma4") or self._splitting is not None
        self.name = str(header.values.get("general.name") or "")
        self.chat_template = header.values.get("tokenizer.chat_template")

    def _value(self, key: str, default: Any = None) -> Any:
        return self._values.get(f"tokenizer.ggml.{key}", default)

    def spelling(self, role: str) -> str:
        """The text of the "bos" or "eos" token."""
        token = self._value(f"{role}_token_id")
        return self._tokens[token] if token in range(len(self._tokens)) else ""

    @property
    def adds_bos(self) -> bool:
        by_default = self._splitting.adds_bos if self._splitting else self._kind != "gpt2"
        return bool(self._value("add_bos_token", by_default) and self.spelling("bos"))

    def engine(self, *, parse_special: bool) -> Engine:
        try:
            engine = self._engine(parse_special)
        except Exception as error:  # A header's lists may hold anything.
            raise TokenizerLoadError(
                f"The vocabulary in {self._path} is damaged: {summary(error)}"
            ) from error
        engine.prefix_ids = [self._value("bos_token_id")] if self.adds_bos else []
        ends = self._value("add_eos_token", self._kind in ("bert", "t5"))
        end = self._value(
            "eos_token_id", self._value("seperator_token_id")
        )  # The format's spelling.
        engine.suffix_ids = [end] if ends and end is not None else []
        return engine

    def _engine(self, parse_special: bool) -> Engine:
        if self._kind not in ("gpt2", "gemma4", "llama"):
            return load_open_vocabulary(_STAND_IN, parse_special=parse_special)
        kinds = self._value("token_type") or ()
        wanted = (_USER_DEFINED, _CONTROL, _UNKNOWN) if parse_special else (_USER_DEFINED,)
        specials = {self._tokens[n]: n for n, kind in enumerate(kinds) if kind in wanted}
        for token in ("", *(() if parse_special else _ENDS_OF_TURNS)):
            specials.pop(token, None)
        size, is_byte_level, codec = len(self._tokens), self._kind == "gpt2", self._codec()
        if is_byte_level:
            rules = patterns.rules_for(*(self._splitting or _GUESSED).patterns)
            seams = Seams(rules, pairs_in(specials).__contains__)
        else:
            seams = sentencepiece_seams(codec, [*specials], size)
        # llama.cpp knows Phi-3 by its name, and lets its special tokens take in what follows.
        is_phi3 = re.search(r"phi-?3", self.name.lower())
        return ByteEngine(
            codec,
            seams,
            specials,
            parse_special=True,
            vocab_size=size,
            max_token_chars=None,
            lossless=is_byte_level,
            spaced=specials.keys() - {"<unk>", "<s>", "<|endoftext|>"} if is_phi3 else (),
        )

    def _codec(self) -> Codec:
        if self._kind == "llama":
            scores = self._value("scores") or [0.0] * len(self._tokens)
            return _ScoredCodec(self._tokens, scores, self._value("add_space_prefix", True))
        model = {
            "type": "BPE",
            "vocab": {token: n for n, token in enumerate(self._tokens)},
            "merges": self._value("merges"),
        }
        if self._kind == "gemma4":
            marks = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
            spec = {"model": model | {"byte_fallback": True}, "normalizer": marks}
            return _MergingCodec(spec, self._tokens)
        splitting = self._splitting or _GUESSED
        steps = [
            {"type": "Split", "pattern": {"Regex": each}, "behavior": "Isolated", "invert": False}
            for each in splitting.patterns
        ]
        steps.append({"type": "ByteLevel", "add_prefix_space": False, "use_regex": False})
        spec = {
            "model": model | {"ignore_merges": splitting.takes_whole_words},
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        }
        return _MergingCodec(spec, None)


def _piece_bytes(pieces: list[str], token: int) -> bytes:
    if not 0 <= token < len(pieces):
        raise KeyError(token)
    piece = pieces[token]
    is_byte = len(piece) == 6 and piece.startswith("<0x") and piece.endswith(">")
    return bytes.fromhex(piece[3:5]) if is_byte else piece.replace("▁", " ").encode()


def _spaces_within(piece: str) -> list[int]:
    inner = piece.lstrip("▁")
    return (
        [at for at in range(1, len(piece)) if piece[at] in "▁ "]
        if "▁" in inner or " " in inner
        else []
    )


class _MergingCodec:
    """For a list of merges. `pieces` has the tokens, if they are written as SentencePiece's are."""

    def __init__(self, spec: dict[str, Any], pieces: list[str] | None) -> None:
        import splintr

        self._pieces = pieces
        self._accelerator = Accelerator(partial(splintr.from_json_bytes, json.dumps(spec).encode()))

    def count(self, text: str) -> int:
        return self._accelerator.count(mend(text))

    def count_without_gil(self, text: str) -> int:
        return self._accelerator.count_without_gil(mend(text))

    def encode(self, text: str) -> Sequence[int]:
        return self._accelerator.encode(mend(text))

    def token_bytes(self, token: int) -> bytes:
        if self._pieces:
            return _piece_bytes(self._pieces, token)
        try:
            return self._accelerator.token_bytes(token)
        except (ValueError, OverflowError):
            raise KeyError(token) from None

    def decode_bytes(self, ids: Sequence[int]) -> bytes:
        if self._pieces:
            return b"".join(map(self.token_bytes, ids))
        return self._accelerator.decode_bytes(ids)


class _ScoredCodec:
    """For SentencePiece, which merges the pair with the best score."""

    def __init__(self, pieces: list[str], scores: list[float], adds_space: bool) -> None:
        import splintr

        self._pieces = pieces
        self._native = splintr.SpmTokenizer(pieces, scores)
        self._lead = " " if adds_space else ""
        self._barrier_tokens = len(self._native.encode_ordinary(_BARRIER))
        # It merges a long text slowly, so that is split before spaces that nothing merges with.
        joiners = {piece[at - 1] for piece in pieces for at in _spaces_within(piece)}
        self._words = re.compile(f"(?<=[^ ▁{re.escape(''.join(joiners))}])(?= )").split
        self._cached = lru_cache(_CACHED_WORDS)(self._encode_word)

    def _encode_word(self, word: str) -> list[int]:
        """splintr puts a space before every text. Here that goes before a barrier instead."""
        return self._native.encode_ordinary(_BARRIER + word)[self._barrier_tokens :]

    def encode(self, text: str) -> Sequence[int]:
        ids: list[int] = []
        for word in self._words(self._lead + mend(text)) if text else ():
            ids += (
                self._encode_word(word) if len(word) > _LONGEST_CACHED_WORD else self._cached(word)
            )
        return ids

    def count(self, text: str) -> int:
        return len(self.encode(text))

    count_without_gil = count

    def token_bytes(self, token: int) -> bytes:
        return _piece_bytes(self._pieces, token)

    def decode_bytes(self, ids: Sequence[int]) -> bytes:
        return b"".join(map(self.token_bytes, ids))


class GgufTemplate:
    """A file's chat template, rendered in transformers' sandbox as llama-server renders it."""

    def __init__(self, vocabulary: GgufVocabulary) -> None:
        self._vocabulary = vocabulary

    def apply_chat_template(self, turns: list[Any], *, tokenize: bool, **options: Any) -> str:
        from transformers.utils.chat_template_utils import render_jinja_template

        vocabulary, bos = self._vocabulary, self._vocabulary.spelling("bos")
        options = {"enable_thinking": True, **options, "chat_template": vocabulary.chat_template}
        options |= {"bos_token": bos, "eos_token": vocabulary.spelling("eos")}
        text: str = render_jinja_template([[*map(_as_served, turns)]], **options)[0][0]
        return bos + text.removeprefix(bos) if vocabulary.adds_bos else text


def _as_served(turn: dict[str, Any]) -> dict[str, Any]:
    """llama-server gives a template text as one string, and arguments as data."""
    content = turn.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(block["text"] for block in content)
    served = turn | {"content": content}
    if calls := turn.get("tool_calls"):
        served["tool_calls"] = [*map(_with_parsed_arguments, calls)]
    return served


def _with_parsed_arguments(call: dict[str, Any]) -> dict[str, Any]:
    try:
        arguments = json.loads(call["function"]["arguments"])
    except (ValueError, TypeError, KeyError):
        return call
    return call | {"function": call["function"] | {"arguments": arguments}}
