"""Chooses a format from the content. Each line of a sample votes, and doubt means "text"."""

from __future__ import annotations

import re
from collections import Counter

from ..._io.tables import DELIMITERS
from ..._support.escaping import without_escapes
from . import terminal
from .diff import HUNK
from .table import QUOTED_CELL, RULE

_SAMPLE_CHARS = 12_000
_SEARCHED_CHARS = 200_000
_LINE_CHARS = 200
_VOTERS = 120
_FENCED = re.compile(r"(?ms)^[ \t]*(```|~~~)[^`\n]*\n.*?(?:^[ \t]*\1|\Z)")
_COMMENTED = re.compile(r"(?ms)^[ \t]*/\*.*?(?:\*/|\Z)|\"\"\".*?(?:\"\"\"|\Z)|^=begin.*?^=end")
_LOG = re.compile(
    # A time or a step's number, at the start or in a web server's brackets.
    r"^\W{0,3}(?:\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|\d\d:\d\d:\d\d|\w{3} +\d+ \d\d:\d\d|[IWEF]\d{4} \d"
    r"| *\d+\.\d{6}\]| *\d+%\]|\d+/\d+\])|\[\d\d/\w{3}/\d{4}:"
    # A level.
    r"|^.{0,40}\b(?:INFO|DEBUG|WARN|WARNING|ERROR|FATAL|TRACE)\b[]: ]|\blevel=\w|\x1b\["
    r"|\b(?:error|warning)(?:\[\w+\])?: "
    # A test's report, or a stack trace.
    r"|\b(?:PASSED|FAILED)\b|\.\.\. (?:ok|FAIL)|\[ *\d+%\]$|^E   |^[=_]{5,} .* [=_]{5,}$"
    r'|^\s+at \S+.*[:(]|^\s*File ".*", line|^Traceback'
    # What build tools say that they are doing.
    r"|^\s*(?:Compiling|Download(?:ing|ed)|Installing|Collecting|Building|Unpacking|Setting up"
    r"|Get:\d+|Step \d+|npm|make\S*:|checking|g?cc|g\+\+|ok|PASS|FAIL|--- \w+:|=== RUN|[✓✔✗$]) "
)
_CODE = re.compile(
    # A comment, or the end of a statement or a block.
    r"^\s*//|[{};]\s*(?://.*)?$|^\s*(?:[)\]}]+[,:]?|end|else:|try:|<\?php)$| do(?: \|.*\|)?$"
    # An assignment, a call, or one of its arguments.
    r"""|^\s*(?:(?:let|va[lr]|const) )?[\w.@$\[\]"']+(?:: [\w\[\], |.]+)? +(?:[-+|:]?=|=>) \S"""
    r"""|^\s*[\w.]+\((?:.*\))?,?$|^\s+(?:\w+=\S.*|["'].*|:?[\w.]+),$"""
    # A keyword that opens no sentence.
    r"|^\s*(?:(?:async )?def|class|module|func?|fn|import|from \S+ import|package|require\w*|return"
    r"|raise)\b(?!.*[a-z] [a-z]+ [a-z]+ [a-z]+)|^\s*(?:if|elif|for|while|with|except)\b.*:$"
    r"|^#\s*(?:include|define|ifn?def|endif)\b|^\s*@\w+(?:[.(].*)?$"
)
_JSON_LINES = re.compile(r'\ufeff?\{".*\}\r?\n\{"')
_COMMENT = re.compile(r"\s*(?:#(?!\s*(?:include|define|if|endif))|\* |\*$)")
_HEADING = re.compile(
    r"(?m)(?:\A\ufeff?|\n\r?\n)(?:#{1,6} \S[^\n]*\n(?!# )|[^\n]+\n(?:===+|---+)\r?$)"
)
_MARKUP = re.compile(
    r"\]\((?:http|#|\.|\w+[./])|\*\*\w|(?<!`)`[^`\n]+`(?![`_])"
    r"|(?m:^[ \t]*[-*] \S|^##+ )|\A\ufeff?# .*\n\r?\n\w"
)
_NO_HEADER = re.compile(r"^(?:[{ ]|//|/\*|\t+\w+[ (])|[{(]\s*$|\b(?:INFO|DEBUG|WARN|ERROR)\b")
_RULE = re.compile(RULE)


def detect(text: str) -> str:
    """Detects any format but JSON, which is found by parsing."""
    head, sample = text[:_SAMPLE_CHARS], _sample(text)
    if _is_diff(without_escapes(text[:_SEARCHED_CHARS])):
        return "diff"
    if terminal.is_stamped(text) or sample.count("\x1b[") > 2 or _JSON_LINES.match(text):
        return "log"
    if _is_table(head):
        return "table"
    unfenced, fences = _FENCED.subn("", head)
    has_headings = _HEADING.search(unfenced) is not None
    is_marked_up = has_headings and (fences or _MARKUP.search(unfenced))
    if is_marked_up and _share_of_code(unfenced) < 0.3:
        return "markdown"
    if min(text.count(opening, 0, _SEARCHED_CHARS) for opening in ("\n\n## ", "\n\n```")) > 2:
        return "markdown"  # It opens with much HTML.
    logged, coded = _share(_LOG, _lines(sample)), _share_of_code(sample)
    if logged >= 0.1 and logged > coded:
        return "log"
    if fences and _share_of_code(unfenced) < 0.2:
        return "markdown"
    if coded >= 0.25:
        return "code"
    return "log" if _is_monotonous(_lines(sample)) or _has_traceback(text) else "text"


def _has_traceback(text: str) -> bool:
    ends = text[:_SEARCHED_CHARS], text[-_SEARCHED_CHARS:]
    return any("\nTraceback (most" in end for end in ends)


def _is_monotonous(lines: list[str]) -> bool:
    """Lines that differ only in their numbers were written by a program."""
    return len(lines) > 5 * len({re.sub(r"\d+", "", line) for line in lines}) + 20


def _sample(text: str) -> str:
    """The start, and whole lines from the middle and the end."""
    half = _SAMPLE_CHARS // 2
    later = (len(text) // 2, len(text) - half) if len(text) > _SAMPLE_CHARS else ()
    parts = (text[at : at + half].partition("\n")[2] for at in later)
    return "\n".join([text[:_SAMPLE_CHARS], *parts])


def _share_of_code(text: str) -> float:
    """A comment that starts with # could be a heading, so it has no vote."""
    return _share(_CODE, [s for s in _lines(_COMMENTED.sub("", text)) if not _COMMENT.match(s)])


def _lines(text: str) -> list[str]:
    lines = (line.rstrip() for line in text.split("\n"))
    return [s if len(s) <= _LINE_CHARS else s[: _LINE_CHARS - 20] + s[-20:] for s in lines if s]


def _share(pattern: re.Pattern[str], lines: list[str]) -> float:
    voters = lines[:: len(lines) // _VOTERS | 1]  # An odd stride, since lines may alternate.
    return sum(1 for line in voters if pattern.search(line)) / max(len(voters), 1)


def _is_diff(text: str) -> bool:
    """It may open with a commit's message, but a page or a log that quotes a diff is none."""
    if re.match(r"\ufeff?(?:diff -|Index: |(?:commit|From) [0-9a-f]{40}\b)", text):
        return "\n@@ " in text or text.startswith("diff --git")
    lines = _lines(text[:_SAMPLE_CHARS])
    first = next((at for at, line in enumerate(lines) if HUNK.match(line)), None)
    if first is None or first > 60 or "\n```" in text[:_SAMPLE_CHARS]:
        return False
    return _share(re.compile(r"^(?:[-+ @\\]|diff |index )"), lines[first:]) > 0.9


def _is_table(head: str) -> bool:
    rows = [row for row in QUOTED_CELL.sub("x", head).split("\n") if row.strip()]
    rows = rows[:-1] if len(head) == _SAMPLE_CHARS else rows
    if len(rows) < 3:
        return False
    if _RULE.match(rows[1]):
        return sum("|" in row for row in rows) > 0.9 * len(rows)
    return any(_is_divided(rows, delimiter) for delimiter in DELIMITERS)


def _is_divided(rows: list[str], delimiter: str) -> bool:
    """Whether nearly every row has as many cells as the header, which may follow a title."""
    commas, times = Counter(row.count(delimiter) for row in rows).most_common(1)[0]
    header = next((row for row in rows[:4] if row.count(delimiter) == commas), rows[0])
    if (
        not commas
        or times < 0.8 * len(rows)
        or header.count(delimiter) != commas
        or _NO_HEADER.search(header[:_LINE_CHARS])
    ):
        return False
    # Prose and logs have a space after their commas, and code ends its lines with them.
    is_spaced = f"{delimiter} " in header and (len(rows) < 20 or header.count(" ") > 2 * commas)
    return not (is_spaced or (commas == 1 and header.rstrip().endswith(delimiter)))
