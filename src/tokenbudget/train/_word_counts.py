"""Counts the words of each chunk, and caches the counts on disk."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import regex

from .._engines import patterns
from .._io.disk import locked, remove_drafts, write_atomically
from .._support import log

PATTERN = patterns.LLAMA3
FORMAT = 1

# The trainer's time grows with the square of a word's length.
_LONGEST_WORD = 256
_CHUNKS = "chunk-*.json"


class WordCounter:
    def __init__(self, cache_dir: Path) -> None:
        self._folder = cache_dir
        self._words = regex.compile(PATTERN)
        self._warned = False
        self.totals: Counter[str] = Counter()
        self.chunks = 0
        self.resumed = 0

    def has_cached_next(self) -> bool:
        return self._path(self.chunks).exists()

    def is_cached_next(self, texts: list[str]) -> bool:
        return _cached(self._path(self.chunks), _key(texts)) is not None

    def add(self, texts: list[str]) -> None:
        path, key = self._path(self.chunks), _key(texts)
        counts = _cached(path, key)
        if counts is None:
            if path.exists():
                self._warn_once()
            counts = Counter()
            for text in texts:
                counts.update(self._words.findall(text))
            record = {"format": FORMAT, "key": key, "words": counts}
            write_atomically(path, json.dumps(record, separators=(",", ":")).encode())
        else:
            self.resumed += 1
        for word, count in counts.items():
            for start in range(0, len(word), _LONGEST_WORD):
                self.totals[word[start : start + _LONGEST_WORD]] += count
        self.chunks += 1

    def _path(self, index: int) -> Path:
        return self._folder / f"chunk-{index:06}.json"

    def _warn_once(self) -> None:
        if not self._warned:
            self._warned = True
            log.warn(
                "The cache in %s is from other input or settings, or damaged. "
                "Chunks that differ are counted again.",
                self._folder,
            )


def _key(texts: list[str]) -> str:
    return hashlib.sha256(json.dumps([PATTERN, texts]).encode()).hexdigest()


def _cached(path: Path, key: str) -> Counter[str] | None:
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    match record:
        case {"format": 1, "key": found, "words": dict(words)} if found == key:
            if all(type(count) is int and count > 0 for count in words.values()):
                return Counter(words)
    return None


@contextmanager
def counter_in(folder: Path, *, keep: bool) -> Iterator[WordCounter]:
    """Locks the cache for this run. Unless `keep` is set, it is deleted after success."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with locked(folder / "chunks"):
            remove_drafts(folder, _CHUNKS)
            yield WordCounter(folder)
            for path in () if keep else folder.glob(_CHUNKS):
                path.unlink()
    finally:
        if not keep:
            with suppress(OSError):  # It holds chunks to resume from, or someone's own files.
                folder.rmdir()
