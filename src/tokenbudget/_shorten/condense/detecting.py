"""Chooses a format from the content. Each line of a sample votes, and doubt means "text"."""

from __future__ import annotations

import re
from collections import Counter

from ..._io.tables import DELIMITERS
from ..._outline.code import CodeOutline
from ..._support.escaping import without_escapes
from . import log_lines
from .log_lines import kind_of

HUNK = re.compile(r"@@+ -\d+(?:,(\d{1,9}))? (?:-\S+ )*\+\d+(?:,(\d{1,9}))? @@")
#: The line under a Markdown table's header.
RULE = r"(?=[^\n]*\|)[ \t>|:]*-[-| \t:]*\r?$"
QUOTED_CELL = re.compile(r'(?<![^,;\t\n\ufeff])"[^"]*(?:""[^"]*){0,9999}"(?![^,;\t\r\n])')
#: The line that gives a cue's times in VTT or SRT.
CUE_TIMES = r"(?P<time>(?:\d+:)?\d\d:\d\d)[.,]\d{3} --> [\d:.,]+"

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
    r"|Get:\d+|Step \d+|npm|make\S*:|checking|g?cc|g\+\+|ok|PASS|FAIL|--- \w+:|=== RUN|> Task"
    r"|[✓✔✗$]) "
)
# A line that reports a failure. It starts at the margin, unlike one of code that would print it.
_REPORT = re.compile(
    r"\n(?:[^\s/#*][^\n]{0,40}?[] ])?\[?(?:(?:ERROR|FATAL|FAIL(?:ED|URE)?|ERR!)[]: ](?!=)"
    r"|(?:error(?:\[\w+\])?|[\w.]*(?:Error|Exception)): \w)"
    r"|exit(?:ed with| code| status):? [1-9]"
)
# A path, a flag, a version or the like, which most lines of prose don't have.
_TECHNICAL = re.compile(r"\w[/=_\\:-]\w|\d\.\d|--\w|[][<>$]")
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
JSON_LINES = re.compile(r'\ufeff?\{".*\}\r?\n\{"')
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
_MARKUP_OPENING = re.compile(r"(?i)\ufeff?\s*<(?:\?xml|!doctype|html\b)")
_TAG = re.compile(r"^\s*<[!/\w]|>$")
_YAML_KEY = re.compile(r"""^ *(?:- +)*(?:"[^"]*"|'[^']*'|[\w/$][^\s:]*(?::\S+)*):(?: |$)""")
_YAML_NESTING = re.compile(r"(?m)^( *)(?:- +)*\S+:\r?\n(?:\1 +\S+:|\1 *- )")
# A line of a transcript: a time, and a speaker whose name is no log's level.
_SPOKEN = re.compile(
    r"^\W?(?:\d\d?:)?\d\d?:\d\d(?:[.,]\d+)?\W{1,4}(?!(?i:info|debug|warn(?:ing)?|error|trace)\b)"
    r"[^\W\d_a-z][\w.'’-]*(?: [\w.'’-]+){0,3}: "
)


def detect(text: str) -> str:
    """Detects any format but JSON, which is found by parsing."""
    head, sample = text[:_SAMPLE_CHARS], _sample(text)
    if _is_diff(without_escapes(text[:_SEARCHED_CHARS])):
        return "diff"
    if log_lines.is_stamped(text) or sample.count("\x1b[") > 2 or JSON_LINES.match(text):
        return "log"
    if len(re.findall(f"(?m)^{CUE_TIMES}", head)) > 2:
        return "subtitles"
    if _is_talk(_lines(sample)):
        return "text"
    if _is_markup(head):
        return "html"
    if _is_yaml(head, _lines(sample.removeprefix("\ufeff"))):
        return "yaml"
    if _is_table(head):
        return "table"
    unfenced, fences = _FENCED.subn("", head)
    coded = _share_of_code(sample)
    # A log's banners look like headings, so its lines outvote those.
    if _share(_LOG, _lines(_FENCED.sub("", sample))) > max(coded, 0.5):
        return "log"
    has_headings = _HEADING.search(unfenced) is not None
    is_marked_up = has_headings and (fences or _MARKUP.search(unfenced))
    if is_marked_up and _share_of_code(unfenced) < 0.3:
        return "markdown"
    if min(text.count(opening, 0, _SEARCHED_CHARS) for opening in ("\n\n## ", "\n\n```")) > 2:
        return "markdown"  # It opens with much HTML.
    logged = _share(_LOG, _lines(sample))
    if logged >= 0.1 and logged > coded:
        return "log"
    if fences and _share_of_code(unfenced) < 0.2:
        return "markdown"
    if coded >= 0.25:  # A plan or a dump has the braces of code, but defines nothing.
        return "log" if _are_alike(_lines(sample)) and not _defines(sample) else "code"
    return "log" if _is_unlabelled_output(text, _lines(sample)) else "text"


def is_output(text: str) -> bool:
    """Whether a program may have written much of it. This asks far less than `detect` of a log."""
    lines = _lines(_sample(text))
    if _is_talk(lines):
        return False
    return _share(_LOG, lines) >= 0.1 or _is_unlabelled_output(text, lines)


def _is_talk(lines: list[str]) -> bool:
    """A log may have times and names too, but its lines are full of paths and numbers."""
    said = [line[found.end() :] for line in lines if (found := _SPOKEN.match(line))]
    return len(said) > len(lines) / 3 and _share(_TECHNICAL, said) < 0.3


def _is_markup(head: str) -> bool:
    """Markdown may open with HTML too, and then goes on with its own headings and fences."""
    if _MARKUP_OPENING.match(head):
        return True
    if not head.lstrip("\ufeff \t\r\n").startswith("<") or re.search(r"\n(?:#+ |```)", head):
        return False
    return "</" in head and _share(_TAG, _lines(head)) > 0.5


def _is_yaml(head: str, lines: list[str]) -> bool:
    """Nearly every line at the margin is a key or an item, and some keys hold others."""
    said = [line for line in lines if not _COMMENT.match(line) and line != "---"]
    outer = [line for line in said if line[0] != " "]
    keyed = sum(1 for line in outer if _YAML_KEY.match(line) or line[:2] == "- ")
    if not outer or keyed < 0.9 * len(outer) or not _YAML_NESTING.search(head):
        return False
    return _share(_YAML_KEY, said) > 0.2


def _is_unlabelled_output(text: str, lines: list[str]) -> bool:
    """For lines that have no times or levels."""
    ends = {text[:_SEARCHED_CHARS], text[-_SEARCHED_CHARS:]}
    if _are_alike(lines) or any("\nTraceback (most" in end for end in ends):
        return True
    return _share(_TECHNICAL, lines) >= 0.3 and any(map(_REPORT.search, ends))


def is_monotonous(text: str) -> bool:
    return _are_alike(_lines(_sample(text)))


def _are_alike(lines: list[str]) -> bool:
    """Lines that differ only in their names and numbers were written by a program."""
    return len(lines) > 5 * len({*map(kind_of, {*lines})}) + 20


def _defines(code: str) -> bool:
    return bool(CodeOutline(code).scopes)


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
