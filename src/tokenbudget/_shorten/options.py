"""The caller's choices for condensing. This is all of it that `import tokenbudget` loads."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, get_args

from .._io.signatures import suffix_of
from .._support import checks

CondenseFormat = Literal[
    "auto", "log", "diff", "code", "markdown", "table", "json", "yaml", "html", "text"
]
CONDENSE_FORMATS: tuple[CondenseFormat, ...] = get_args(CondenseFormat)
MAX_CONDENSED_CHARS = 100_000_000

# HTML is known by its content, since a file of that name may have been read as its text.
_SUFFIXES: dict[CondenseFormat, str] = {
    "log": "log",
    "diff": "diff patch",
    "code": "py pyi js jsx mjs cjs ts tsx go rs java c h cc cpp cxx hpp cs rb php swift kt kts",
    "markdown": "md markdown mdx",
    "table": "csv tsv",
    "json": "json",
    "yaml": "yaml yml",
}

Score = Callable[[list[Any]], Any]


class Focus(NamedTuple):
    """What a text is, and what its reader wants of it."""

    format: str = "auto"
    query: str | None = None
    score: Score | None = None

    @property
    def asks(self) -> bool:
        return bool(self.query or self.score)


def check_focus(format: str, query: str | None, score: Score | None) -> Focus:
    return Focus(
        checks.choice(format, "format", CONDENSE_FORMATS),
        checks.optional_string(query, "query"),
        checks.function(score, "score"),
    )


def format_of_name(file_name: str) -> CondenseFormat:
    suffix = suffix_of(file_name)
    return next((format for format, own in _SUFFIXES.items() if suffix in own.split()), "auto")
