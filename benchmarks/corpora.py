"""Real text for the benchmarks, taken from Debian's packages and cached on first use."""

from __future__ import annotations

import gzip
import html
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tokenbudget-benchmarks"
CORPUS_BYTES = 5_000_000


def _read(package: str, pattern: str) -> Iterator[str]:
    """Yield the UTF-8 files of a Debian package, which is unpacked but never installed."""
    if shutil.which("apt-get") is None:
        raise SystemExit(f"Without apt-get, put your own NAME.txt for each corpus in {CACHE}.")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["apt-get", "download", package], cwd=folder, check=True, capture_output=True
        )
        subprocess.run(["dpkg-deb", "-x", next(Path(folder).glob("*.deb")), folder], check=True)
        for path in sorted(Path(folder).glob(pattern)):
            if path.is_file() and not path.is_symlink() and path.suffix != ".dat":
                data = path.read_bytes()
                data = gzip.decompress(data) if path.suffix == ".gz" else data
                text = data.decode(errors="replace")
                if "\ufffd" not in text:
                    yield text


def _handbook(language: str) -> Iterator[str]:
    for page in _read("debian-handbook", f"**/{language}/*.html"):
        yield re.sub(r"\n\s+", "\n", html.unescape(re.sub(r"<[^>]*>", "", page)))


def _prose() -> Iterator[str]:
    yield from _read("jargon-text", "**/jargon.txt*")
    yield from _read("fortunes", "**/games/fortunes/*")


def _cjk() -> Iterator[str]:
    yield from _read("debian-reference-zh-cn", "**/*.txt.gz")
    yield from _read("debian-reference-ja", "**/*.txt.gz")
    yield from _handbook("zh-CN")
    yield from _handbook("ja-JP")
    yield from _read("manpages-zh", "**/zh_CN/**/*.gz")


def _russian() -> Iterator[str]:
    yield from _read("fortunes-ru", "**/games/fortunes/**/*")
    yield from _handbook("ru-RU")


def _json() -> Iterator[str]:
    for package, pattern in [("iso-codes", "**/iso_*.json"), ("node-caniuse-db", "**/data.json")]:
        for text in _read(package, pattern):
            yield json.dumps(json.loads(text), ensure_ascii=False, separators=(",", ":"))


def _emoji() -> Iterator[str]:
    """Unicode's emoji tables, then lines of prose that each end in a few of those emoji."""
    tables = list(_read("unicode-data", "**/emoji/emoji-*.txt"))
    yield from tables
    emoji = re.findall(r"fully-qualified +# (\S+)", "".join(tables))
    rng = random.Random(0)
    for text in _prose():
        for line in text.splitlines():
            yield f"{line} {''.join(rng.choices(emoji, k=rng.randint(1, 4)))}"


SOURCES: dict[str, Callable[[], Iterator[str]]] = {
    "prose": _prose,
    "docs": lambda: _read("python3.11-doc", "**/_sources/**/*.txt"),
    "code": lambda: _read("libpython3.11-stdlib", "**/*.py"),
    "cjk": _cjk,
    "russian": _russian,
    "json": _json,
    "emoji": _emoji,
}

#: Files for chunking by structure: a package, and a pattern in it.
DOCUMENTS = {
    "Markdown": ("nodejs-doc", "**/api/*.md*"),
    "English": ("python3.11-doc", "**/_sources/howto/*.txt"),
    "Japanese": ("debian-reference-ja", "**/*.txt.gz"),
    "Python": ("libpython3.11-stdlib", "**/python3.11/*.py"),
    "JavaScript": ("node-acorn", "**/dist/*.js"),
    "Go": ("golang-1.19-src", "**/src/net/*.go"),
    "YAML": ("ansible-core", "**/*.yml"),
}
DOCUMENT_CHARS = 1_000_000


def documents(name: str) -> list[str]:
    """Whole files, until they pass a million characters."""
    path = CACHE / f"{name}.json"
    if not path.exists():
        files, chars = [], 0
        for text in _read(*DOCUMENTS[name]):
            if chars < DOCUMENT_CHARS:
                files.append(text)
                chars += len(text)
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(files), encoding="utf-8")
    return json.loads(path.read_text(encoding="utf-8"))


def load(name: str) -> str:
    """Up to 5 MB of the corpus."""
    path = CACHE / f"{name}.txt"
    if not path.exists():
        data = "\n".join(SOURCES[name]()).encode()[:CORPUS_BYTES]
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(data.decode(errors="ignore"), encoding="utf-8")
    return path.read_text(encoding="utf-8")
