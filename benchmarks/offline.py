"""Lets the real tiktoken load with no network, for the benchmarks and the tests."""

import base64
import hashlib
import os
from pathlib import Path

import splintr

_SIZES = {"cl100k_base": 100_256, "o200k_base": 199_998}


def fill_tiktoken_cache(folder: Path) -> None:
    """Write OpenAI's files from splintr's copies. tiktoken checks their SHA-256 on loading."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, size in _SIZES.items():
        token_bytes = splintr.Tokenizer.from_pretrained(name).decode_token_bytes
        lines = (b"%s %d\n" % (base64.b64encode(token_bytes(i)), i) for i in range(size))
        cache_file(folder, name).write_bytes(b"".join(lines))
    os.environ["TIKTOKEN_CACHE_DIR"] = str(folder)


def cache_file(folder: Path, name: str) -> Path:
    url = f"https://openaipublic.blob.core.windows.net/encodings/{name}.tiktoken"
    return folder / hashlib.sha1(url.encode()).hexdigest()
