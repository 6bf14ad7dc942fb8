"""Where an engine comes from. A source is small or self-contained, so it is what gets pickled."""

from __future__ import annotations

import copy
from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .._support.checks import wrong_type
from .._support.forks import OnceTable
from .base import Engine

if TYPE_CHECKING:
    from .gguf import GgufVocabulary

_already_read: OnceTable[Serialised] = OnceTable()
_vocabularies: OnceTable[GgufVocabulary] = OnceTable()
_engines: OnceTable[Engine] = OnceTable()


class Named(NamedTuple):
    kind: Literal["encoding", "bundled", "claude", "file", "gguf", "pretrained"]
    name: str
    revision: str | None = None
    #: A file's time and size, so that a file written again is loaded again.
    stamp: tuple[int, int] | None = None

    @property
    def place(self) -> Hashable:
        """Identifies the source, without the version of its file."""
        return self.kind, self.name, self.revision

    def build(self, *, accelerate: bool, parse_special: bool) -> Engine:
        if self.kind == "encoding":
            from .openai.encodings import load_encoding

            return load_encoding(self.name, accelerate=accelerate, parse_special=parse_special)
        if self.kind == "bundled":
            from .bundled import load_open_vocabulary

            return load_open_vocabulary(self.name, parse_special=parse_special)
        if self.kind == "claude":
            from .claude import load

            return load(self.name.removeprefix("claude-"))
        if vocabulary := gguf_of(self):
            return vocabulary.engine(parse_special=parse_special)
        return self.read().build(accelerate=accelerate, parse_special=parse_special)

    def read(self) -> Serialised:
        """Read once, so that every set of options sees the same tokenizer."""
        return _already_read.get(self.place, self._read, self.stamp)

    def _read(self) -> Serialised:
        from .huggingface import loading

        if self.kind == "file":
            return Serialised(self.name, loading.read_file(self.name))
        pretrained = loading.load_pretrained(self.name, self.revision)
        return _serialised(self.name, pretrained, pretrained)


class Serialised(NamedTuple):
    name: str
    json: str
    pretrained: Any = None
    #: The caller's Unigram model. Its scores don't survive JSON to the last bit.
    unigram: Any = None

    def build(self, *, accelerate: bool, parse_special: bool) -> Engine:
        from .huggingface.engine import HuggingFaceEngine

        return HuggingFaceEngine(
            self.json, self.name, self.unigram, accelerate=accelerate, parse_special=parse_special
        )


class Tiktoken(NamedTuple):
    name: str
    encoding: Any

    def build(self, *, accelerate: bool, parse_special: bool) -> Engine:
        from .openai.encodings import adapt_encoding

        return adapt_encoding(self.encoding, accelerate=accelerate, parse_special=parse_special)


Source = Named | Serialised | Tiktoken


def engine_of(source: Source, *, accelerate: bool, parse_special: bool) -> Engine:
    """Tokenizers that were loaded by one name share their engine."""
    build = partial(source.build, accelerate=accelerate, parse_special=parse_special)
    if not isinstance(source, Named):
        return build()
    return _engines.get((source.place, accelerate, parse_special), build, source.stamp)


def is_tiktoken(source: Source) -> bool:
    return isinstance(source, Tiktoken) or (isinstance(source, Named) and source.kind == "encoding")


def pretrained_of(source: Source) -> Any:
    """The transformers tokenizer, which owns the chat template, or `None`."""
    if isinstance(source, Named) and source.kind == "pretrained":
        source = source.read()
    return source.pretrained if isinstance(source, Serialised) else None


def gguf_of(source: Source) -> GgufVocabulary | None:
    if not (isinstance(source, Named) and source.kind == "gguf"):
        return None
    from .gguf import GgufVocabulary

    return _vocabularies.get(source.place, partial(GgufVocabulary, source.name), source.stamp)


def template_of(source: Source) -> Any:
    """What has the tokenizer's `apply_chat_template`, or `None`. A GGUF file's needs `hf`."""
    if (vocabulary := gguf_of(source)) is None:
        pretrained = pretrained_of(source)
        return pretrained if getattr(pretrained, "chat_template", None) else None
    from importlib.util import find_spec

    from .gguf import GgufTemplate

    can_render = vocabulary.chat_template and find_spec("transformers") and find_spec("jinja2")
    return GgufTemplate(vocabulary) if can_render else None


def from_object(tokenizer: Any) -> Source:
    """Recognises the object by its classes' modules, so that no library is imported to find out."""
    classes = {(cls.__module__.partition(".")[0], cls.__name__) for cls in type(tokenizer).__mro__}
    if ("tiktoken", "Encoding") in classes:
        return Tiktoken(tokenizer.name, tokenizer)
    if ("transformers", "PreTrainedTokenizerBase") in classes:
        name = tokenizer.name_or_path or type(tokenizer).__name__
        return _serialised(name, tokenizer, copy.copy(tokenizer))
    if classes & {("tokenizers", "Tokenizer"), ("tokenizers", "BaseTokenizer")}:
        return _serialised("tokenizers.Tokenizer", tokenizer)
    raise wrong_type(
        "tokenizer",
        "a tiktoken, tokenizers or transformers object (get_tokenizer takes names)",
        tokenizer,
    )


def _serialised(name: str, tokenizer: Any, pretrained: Any = None) -> Serialised:
    from .huggingface.loading import serialise, shareable_unigram

    return Serialised(name, serialise(tokenizer), pretrained, shareable_unigram(tokenizer))
