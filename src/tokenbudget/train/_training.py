"""Trains a vocabulary from files, and measures it on text that it has not seen."""

import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from .._io.decoding import Decoding
from .._io.disk import locked, write_atomically
from .._loading import get_tokenizer
from .._public import public
from .._support import checks
from .._tokenizer import TextTokenizer
from ._corpus import Corpus
from ._word_counts import counter_in

PathLike = str | os.PathLike[str]

MAX_VOCABULARY = 32_000
MERGE_THRESHOLD = 2
CHUNK_SIZE = 4_000_000

_BYTES = 256
# The trainer sets memory aside for the whole vocabulary before it starts.
_LARGEST_VOCABULARY = 10_000_000


@public(__package__)
@dataclass(frozen=True)
class TrainingReport:
    """What `train` returns.

    >>> train(["LICENSE"], "tokenizer.json").chunks
    1

    Attributes:
        tokens, cl100k_tokens: The counts of the same `held_out_chars` of the corpus.
        chunks, resumed_chunks: The parts of the corpus, and those that came from the cache.
    """

    vocab_size: int
    held_out_chars: int
    tokens: int
    cl100k_tokens: int
    chunks: int
    resumed_chunks: int

    @property
    def saving(self) -> float | None:
        """The share of cl100k_base's tokens saved: negative if it is worse, `None` if untested."""
        return 1 - self.tokens / self.cl100k_tokens if self.cl100k_tokens else None


def train(
    input_files: Iterable[PathLike],
    output_file: PathLike,
    *,
    cache_dir: PathLike | None = None,
    max_vocabulary: int = MAX_VOCABULARY,
    max_iterations: int | None = None,
    merge_threshold: int = MERGE_THRESHOLD,
    chunk_size: int = CHUNK_SIZE,
    special_tokens: Iterable[str] = (),
    encoding: str | None = None,
    errors: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    extract: bool = False,
) -> TrainingReport:
    """Train a byte-level BPE and write it as a `tokenizer.json`. An interrupted run resumes.

    >>> train(["LICENSE"], "tokenizer.json", max_vocabulary=300).vocab_size
    300

    Args:
        input_files, output_file: The paths of the corpus, and of the result.
        cache_dir: Where progress is kept. By default it is beside the output, until the run
            succeeds.
        max_vocabulary, max_iterations: The most tokens, and the most merges.
        merge_threshold: A pair that is seen less often is not merged.
        chunk_size: The characters between two saves of progress.
        special_tokens: Strings that are each one token.
        encoding, errors: As in `open`.
        progress: Is given the bytes that were read, and their total.
        extract: Reads documents as `read_document` does.
    Returns: A `TrainingReport`.
    Raises: `OSError` or `ValueError` for a file that can't be read, or a corpus with no text.
    """
    from . import _bpe

    paths = [Path(path) for path in checks.items(input_files, "input_files")]
    output = _check_output(Path(output_file), paths)
    given = checks.items(special_tokens, "special_tokens")
    specials = list(dict.fromkeys(checks.string(token, "Each special token") for token in given))
    _bpe.check_special_tokens(specials)
    merges = _merges(max_vocabulary, max_iterations, _BYTES + len(specials))
    merge_threshold = checks.integer(merge_threshold, "merge_threshold", 0)
    chunk_size = checks.integer(chunk_size, "chunk_size", 1)

    corpus = Corpus(
        paths,
        specials,
        Decoding(encoding, errors),
        checks.function(progress, "progress"),
        "all" if checks.flag(extract, "extract") else None,
    )
    folder = output.with_name(f"{output.name}.cache") if cache_dir is None else Path(cache_dir)
    with locked(output), counter_in(folder, keep=cache_dir is not None) as words:
        for chunk in corpus.chunks(chunk_size, words):
            words.add(chunk)
        if not words.totals:
            raise ValueError("The input files have no text to train on.")
        show = progress is not None and sys.stderr.isatty()
        tokenizer = _bpe.learn(words.totals, merges, merge_threshold, specials, progress=show)
        write_atomically(output, tokenizer.to_str(pretty=True).encode())
    return TrainingReport(
        tokenizer.get_vocab_size(),
        sum(map(len, corpus.held_out)),
        sum(TextTokenizer(tokenizer, slow_call_ms=None).count_batch(corpus.held_out)),
        sum(get_tokenizer(slow_call_ms=None).count_batch(corpus.held_out)),
        words.chunks,
        words.resumed,
    )


def _merges(max_vocabulary: int, max_iterations: int | None, fixed: int) -> int:
    merges = checks.integer(max_vocabulary, "max_vocabulary", fixed) - fixed
    if max_vocabulary > _LARGEST_VOCABULARY:
        raise ValueError(f"max_vocabulary must be at most {_LARGEST_VOCABULARY:,}.")
    limit = checks.optional_integer(max_iterations, "max_iterations")
    return merges if limit is None else min(merges, limit)


def _check_output(output: Path, inputs: list[Path]) -> Path:
    """Checks before training starts, so that an hour of it isn't wasted."""
    if not inputs:
        raise ValueError("input_files is empty.")
    if output.is_dir():
        raise ValueError(f"The output file {output} is a folder.")
    if output.exists() and any(path.samefile(output) for path in inputs):
        raise ValueError(f"The output file {output} is also an input.")
    output.parent.mkdir(parents=True, exist_ok=True)
    return output
