"""What a file is for, going by its path. A diff and a pack serve files in this order."""

from __future__ import annotations

import re
from enum import IntEnum


class FileRole(IntEnum):
    SOURCE = 0
    TEST = 1
    DOCS = 2
    DATA = 3
    GENERATED = 4


_DOCUMENT = (
    r"(?<!CMakeLists)\.(?:mdx?|markdown|rst|adoc|txt|pdf|(?:doc|pp[ts]|xls)x?|od[tps]|rtf|epub)$"
)
#: A path has the first role whose pattern it holds. It starts with a slash.
_PATTERNS = {
    FileRole.GENERATED: (
        r"(?:[-.]lock(?:\.json|\.ya?ml|b)?|shrinkwrap\.json|go\.sum|\.min\.\w+|\.map|\.snap|\.svg"
        r"|\.pb\.\w+|_pb2\w*\.pyi?|[._]generated\.\w+|\.g\.\w+)$"
        r"|/(?:dist|_?vendor|third_party|node_modules|generated|__snapshots__)/"
    ),
    FileRole.DATA: (
        r"/(?:fixtures?|cassettes?|recordings?|test_?data|snapshots?|golden|locales?)/"
        r"|\.(?:csv|tsv|jsonl|ndjson|ipynb|log|dat|pot?)$"
        r"|/(?:tests?|data)/.*\.(?:json|ya?ml|xml|txt|html)$"
    ),
    FileRole.TEST: (
        rf"^(?!.*{_DOCUMENT}).*?"  # Such as "mime-spec.pdf".
        r"(?:/(?:tests?|testing|specs?|__tests__|e2e|benchmarks?|benches)/"
        r"|/(?:test_[^/]*|conftest\.py|[^/]*(?:[._-](?:tests?|spec)|(?-i:Tests?))\.\w+)$)"
    ),
    FileRole.DOCS: (
        rf"/(?:docs?|documentation|examples?|samples?|changelog[^/]*)/|{_DOCUMENT}"
        r"|/(?:readme|change(?:s|log)|history|licen[cs]e|authors|news|notice)$"
    ),
}


def role_of(path: str) -> FileRole:
    found = (role for role, pattern in _PATTERNS.items() if re.search(pattern, f"/{path}", re.I))
    return next(found, FileRole.SOURCE)
