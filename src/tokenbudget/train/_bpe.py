"""Turns word counts into a byte-level BPE tokenizer, with the tokenizers library's trainer."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping

from .._errors import missing_extra
from ._word_counts import PATTERN

try:
    from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
except ImportError as error:
    raise missing_extra("hf", "Training a vocabulary") from error

_FEED_WORDS = 2000


def check_special_tokens(special_tokens: list[str]) -> None:
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    for token in special_tokens:
        if not token or token in alphabet or decoders.ByteLevel().decode([token]) != token:
            raise ValueError(
                f"The special token {token!r} would not survive byte-level decoding. "
                "Use two or more ASCII characters, such as <|end|>."
            )


def learn(
    words: Mapping[str, int],
    merges: int,
    min_count: int,
    special_tokens: list[str],
    *,
    progress: bool,
) -> Tokenizer:
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=len(alphabet) + merges,
        min_frequency=min_count,
        initial_alphabet=alphabet,
        show_progress=progress,
    )
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    learner.train_from_iterator(_repeated(words), trainer)
    learned = json.loads(learner.to_str())["model"]
    pairs = [(left, right) for left, right in learned["merges"][:merges]]
    pieces = dict.fromkeys([*sorted(alphabet), *(left + right for left, right in pairs)])
    tokenizer = Tokenizer(models.BPE({piece: index for index, piece in enumerate(pieces)}, pairs))
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    words_first = pre_tokenizers.Split(Regex(PATTERN), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words_first, to_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(special_tokens)
    return tokenizer


def _repeated(words: Mapping[str, int]) -> Iterator[str]:
    """The trainer takes text, not counts. Spelled as bytes, words have no spaces in them."""
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False).pre_tokenize_str
    batch, size = [], 0
    for word, count in words.items():
        spelled = spell(word)[0][0] + " "
        while count:
            taken = min(count, _FEED_WORDS - size)
            batch.append(spelled * taken)
            count, size = count - taken, size + taken
            if size == _FEED_WORDS:
                yield "".join(batch)
                batch, size = [], 0
    yield "".join(batch)
