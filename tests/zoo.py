"""The tokenizers under test, each beside its judge: the real tiktoken or tokenizers library."""

import gc
import json
from collections import Counter
from functools import cache

import tiktoken
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

from tokenbudget import TextTokenizer, _tokenizer, get_tokenizer
from tokenbudget._engines import patterns, sources

from .texts import CODE, PROSE, SAMPLE

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "openai-community/gpt2"
BERT = "google-bert/bert-base-uncased"
T5 = "google-t5/t5-small"
XLMR = "FacebookAI/xlm-roberta-base"
ROBERTA = "FacebookAI/roberta-base"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
OPENAI = ["cl100k_base", "o200k_base"]
HUB = [SMOL, GPT2, BERT, T5, XLMR, ROBERTA, MINILM]

_CORPUS = [*PROSE[:60_000].split("\n\n"), *CODE[:20_000].split("\n\n"), *SAMPLE.split("\n\n") * 4]
_BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


def _byte_level(splitters, normalizer=None, added=(), **options):
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre.Sequence(splitters)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=2000, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(_CORPUS, trainer)
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>"])
    tokenizer.add_tokens(list(added))
    return tokenizer


def _split(*expressions, prefix=False):
    splits = [pre.Split(Regex(expression), "isolated") for expression in expressions]
    return [*splits, pre.ByteLevel(add_prefix_space=prefix, use_regex=False)]


def _sentencepiece(normalizer=None, splitter=None, added=(), *, across_words=False, fallback=True):
    """Llama-2 style: trained on words, then run with no pre-tokenizer."""
    trained = Tokenizer(models.BPE())
    trained.pre_tokenizer = pre.Metaspace(split=not across_words)
    # Left to choose among equally rare characters, the trainer would differ from run to run.
    common = [char for char, _ in Counter("".join(_CORPUS).replace(" ", "▁")).most_common(300)]
    trainer = trainers.BpeTrainer(
        vocab_size=2000, limit_alphabet=300, initial_alphabet=common, show_progress=False
    )
    trained.train_from_iterator(_CORPUS, trainer)
    model = json.loads(trained.to_str())["model"]
    pieces = ["<unk>", "<s>", "</s>", *(_BYTES if fallback else ()), *model["vocab"]]
    merges = [tuple(pair) for pair in model["merges"]]
    if "▁▁" not in pieces:
        pieces, merges = [*pieces, "▁▁"], [*merges, ("▁", "▁")]
    vocab = {piece: index for index, piece in enumerate(pieces)}
    options = {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": fallback}
    tokenizer = Tokenizer(models.BPE(vocab, merges, **options))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    tokenizer.add_tokens(list(added))
    return tokenizer


def _trained(model, trainer, normalizer, splitter, added=(), **options):
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    options |= {"vocab_size": 1500, "special_tokens": ["<unk>"], "show_progress": False}
    tokenizer.train_from_iterator(_CORPUS, trainer(**options))
    tokenizer.add_tokens(list(added))
    return tokenizer


def _unigram(normalizer, splitter):
    return _trained(
        models.Unigram(), trainers.UnigramTrainer, normalizer, splitter, unk_token="<unk>"
    )


def _wordpiece(normalizer, splitter, added=()):
    model = models.WordPiece(unk_token="<unk>")
    return _trained(model, trainers.WordPieceTrainer, normalizer, splitter, added)


def _marked():
    return norm.Sequence([norm.Prepend("▁"), norm.Replace(" ", "▁")])


def _think():
    return AddedToken("<think>", normalized=False)


def _sticky():
    return [
        AddedToken("<left>", lstrip=True, normalized=False),
        AddedToken("<right>", rstrip=True, normalized=False),
        AddedToken("ing", single_word=True, normalized=False),
        AddedToken("new york", normalized=False),
    ]


_ALBERT = [norm.Replace("``", '"'), norm.NFKD(), norm.StripAccents(), norm.Lowercase()]
BUILT = {
    "qwen": lambda: _byte_level(_split(patterns.QWEN2), norm.NFC(), [_think()]),
    "qwen35": lambda: _byte_level(_split(patterns.QWEN35), norm.NFC()),
    "llama3": lambda: _byte_level(_split(patterns.LLAMA3), ignore_merges=True),
    "o200k": lambda: _byte_level(_split(patterns.O200K)),
    "tekken": lambda: _byte_level(_split(patterns.TEKKEN)),
    "deepseek": lambda: _byte_level(_split(*patterns.DEEPSEEK), added=[_think()]),
    "digits": lambda: _byte_level([pre.Digits(True), pre.ByteLevel(add_prefix_space=False)]),
    "neox": lambda: _byte_level([pre.ByteLevel(add_prefix_space=False)], norm.NFC(), ["  ", "   "]),
    "prefix-space": lambda: _byte_level([pre.ByteLevel(add_prefix_space=True)], added=[_think()]),
    "split-prefix": lambda: _byte_level(_split(patterns.LLAMA3, prefix=True)),
    "sticky": lambda: _byte_level(_split(patterns.LLAMA3), added=_sticky()),
    "stripped": lambda: _byte_level([pre.ByteLevel(add_prefix_space=False)], norm.Strip()),
    "unknown-split": lambda: _byte_level(_split(r"\w+ \w+|.")),
    "llama2": lambda: _sentencepiece(_marked()),
    "llama2-added": lambda: _sentencepiece(_marked(), added=[_think(), *_sticky()]),
    "llama2-unknowns": lambda: _sentencepiece(_marked(), fallback=False),
    "metaspace": lambda: _sentencepiece(None, pre.Metaspace("▁", "first", False), [_think()]),
    "gemma": lambda: _sentencepiece(
        norm.Replace(" ", "▁"), pre.Split(" ", "merged_with_previous"), across_words=True
    ),
    "unigram": lambda: _unigram(norm.NFKC(), pre.Metaspace()),
    "albert": lambda: _unigram(
        norm.Sequence([*_ALBERT, norm.Replace(Regex(" {2,}"), " ")]), pre.Metaspace()
    ),
    "bert-cased": lambda: _wordpiece(norm.BertNormalizer(lowercase=False), pre.BertPreTokenizer()),
    "bert-phrases": lambda: _wordpiece(norm.BertNormalizer(), pre.BertPreTokenizer(), ["new york"]),
    "words": lambda: _trained(
        models.WordLevel(unk_token="<unk>"), trainers.WordLevelTrainer, norm.Nmt(), pre.Whitespace()
    ),
}
EVERY = [*OPENAI, *HUB, *BUILT]
#: One of each kind.
MAIN = ["cl100k_base", "o200k_base", SMOL, BERT, T5, "qwen", "llama2"]


@cache
def built(name):
    return BUILT[name]()


@cache
def pretrained(name):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)


@cache
def _reference(name):
    """One private copy for all of a name's judges, since XLM-R's takes 300 MB."""
    if name in BUILT:
        reference = Tokenizer.from_str(built(name).to_str())
        if isinstance(reference.model, models.Unigram):
            reference.model = built(name).model  # JSON loses a bit of its scores, which moves ties.
    else:
        reference = pretrained.__wrapped__(name).backend_tokenizer
    reference.no_truncation()
    reference.no_padding()
    return reference


def judge(name, add_special_tokens=False, parse_special=False):
    """A function from a text to the reference library's ids for all of it."""
    if name in OPENAI:
        encoding = tiktoken.get_encoding(name)
        if parse_special:
            return lambda text: encoding.encode(text, allowed_special="all")
        return encoding.encode_ordinary
    reference = _reference(name)

    def encode(text):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        reference.encode_special_tokens = not parse_special
        return reference.encode(text, add_special_tokens=add_special_tokens).ids

    return encode


def counter(name, **options):
    encode = judge(name, **options)
    return lambda text: len(encode(text))


@cache
def subject(name, engine="auto", segment_chars=None, **options):
    """A tokenizer of the test's own. Tiny segments put a seam wherever one is allowed."""
    options |= {"engine": engine, "slow_call_ms": None}
    if name in BUILT:
        tok = TextTokenizer(built(name), **options)
    else:
        shared = get_tokenizer(name, **options)
        tok = TextTokenizer._from_source(shared._source, shared._model, shared._options)
    if getattr(tok._meter.engine, "_deferred", None):
        tok.count(PROSE)  # Short texts too must then go through the accelerator.
    if segment_chars:
        tok._meter.segment_chars = segment_chars
    return tok


def unload():
    """Free the loaded tokenizers, which the library keeps for the life of the process."""
    for cached in (pretrained, _reference, subject):
        cached.cache_clear()
    for table in (_tokenizer._shared, sources._engines, sources._already_read):
        table._values.clear()
    gc.collect()


class Recorder:
    """Stands in front of a real engine, and adds up the characters that it is given."""

    def __init__(self, engine):
        self._engine = engine
        self.sizes = []

    @property
    def __class__(self):
        return type(self._engine)

    @property
    def chars(self):
        assert self.sizes, "The engine was never called, so nothing was measured."
        return sum(self.sizes)

    def __getattr__(self, name):
        attribute = getattr(self._engine, name)
        if name not in ("count", "count_without_gil", "measure", "encode", "tokenize"):
            return attribute

        def record(text):
            self.sizes.append(len(text))
            return attribute(text)

        return record


def recorded(name="cl100k_base", **options):
    tok = subject.__wrapped__(name, **options)
    tok._meter.engine = recorder = Recorder(tok._meter.engine)
    return tok, recorder
