"""Reads one line of output: what a terminal shows, whether it is a failure, and its kind."""

from __future__ import annotations

import re

from ..._support.escaping import without_escapes

#: Points for what a line says.
GRAVE_POINTS, FAILURE_POINTS, _TROUBLE_POINTS, _WARNING_POINTS = 9.0, 6.0, 2.5, 0.7

# Cheap to find in a line's lower case, and in every line that the patterns below match.
_HINT = re.compile(
    r"err|fail|fatal|exception|panic|traceback|caused by|assert|expect|not |no such|cannot|can't"
    r"|unable|denied|refused|timed out|undefined|invalid|missing|abort|kill|segm|crit|severe"
    r"|emerg|warn|[✗✘✖×●]|^e |\*\*\*|^\s*\d+\) "
)
_GRAVE = re.compile(
    r"\b(?:FATAL|CRITICAL|PANIC|SEVERE|EMERG\w*)\b|Traceback \(most|^\W*Caused by"
    r"|panicked at|^panic:|Segmentation fault"
    r'|(?i:(?:"(?:level|severity)": ?"|level=)(?:fatal|crit|panic))'
)
_FAILURE = re.compile(
    # A word that labels the line, and is no part of a path or a flag.
    r"\b(?:ERROR|FAIL|FAILED|FAILURES?|ERR!)(?![\w/.-])|\w(?:Error|Exception)(?::|$)"
    r"|(?<![\w/.-])(?:[Ee]rror|[Ff]atal|Failures?)(?:\[\w+\]| \w+\d)?[:!\]]"
    r'|(?:"(?:level|severity)": ?"|level=)error'
    # How test runners and make point at a failure, or count them.
    r"|^E  |^\s*(?:[✗✘✖×●]|not ok |\d+\) \S)|\*\*\* |[Aa]ssertion.*fail"
    r"|\b[1-9]\d* (?:\w+ )?(?:fail|error)"
)
_TROUBLE = re.compile(
    r"(?<![\w/.-])(?:errors?|fail(?:ed|ure|ing|s)?|exception|(?:un)?expected|not found|no such"
    r"|cannot|can't|could not|unable to|denied|refused|timed out|undefined|invalid|missing"
    r"|abort(?:ed|ing)|killed)(?![\w/-]|\.\w)"
)
_ALL_WELL = re.compile(
    r"(?i)\b(?:0|no) (?:\w+ )?(?:errors?|fail\w*)"
    r"|\b(?:errors?|fail\w*)\"?\s*[:=]\s*(?:0|null|none|false)\b"
)
PASSED = re.compile(
    r"^\s*(?:[✓✔√]|ok\b|PASS|--- PASS|=== RUN)|\b(?:ok|PASSED|SKIPPED)(?:\s+\[.*\])?\s*$"
)
_WARNING = re.compile(r"(?i)\bwarn(?:ing)?\b")
# A word with a digit, a dot, a slash, an underscore or a quote in it names something.
_NAME = re.compile(r"""(?<!\S)[^\s\d_./"]*[\d_./"]\S*""")


# GitHub and Azure write seven decimals, which services don't. GitLab adds the stream's number.
_STAMP = re.compile(
    r"(?:[^\t\n]{0,200}\t[^\t\n]{0,200}\t)??"
    r"\ufeff?\d{4}-\d\d-\d\dT[\d:]{8}\.(?:\d{7}Z|\d{6}Z \d\d[OE]\+?) ?"
)
# A .NET service's own times have seven decimals too, and its level follows them.
_LEVEL = re.compile(r"\W{0,3}(?i:trace|debug|info|warn|error|fatal|inf|dbg|wrn|err)\w*\b")


def both_ends(line: str) -> str:
    """The start and the end of a long line, which are all that is read to score it."""
    return line if len(line) <= 400 else line[:300] + line[-100:]


def alarm_of(line: str) -> float:
    """How surely the line reports a failure."""
    if not _HINT.search(line.lower()) or PASSED.search(line):
        return 0
    line = _ALL_WELL.sub("", line)
    if _GRAVE.search(line):
        return GRAVE_POINTS
    if _WARNING.search(line[:80]):
        return _WARNING_POINTS
    if _FAILURE.search(line):
        return FAILURE_POINTS
    return _TROUBLE_POINTS if _TROUBLE.search(line.lower()) else 0


def kind_of(line: str) -> str:
    """The line without its names and numbers, which is the message that the program printed.

    Both "# web.a will be updated" and "# db.b[2] will be updated" give "# 0 will be updated".
    """
    return _NAME.sub("0", line)


def is_stamped(text: str) -> bool:
    stamps = [_STAMP.match(line) for line in text[:20_000].split("\n")[:-1] if line.strip()]
    by_runner = [found for found in stamps if found and not _LEVEL.match(found.string, found.end())]
    return len(by_runner) > len(stamps) / 2


def cleaned(line: str, *, stamped: bool) -> str:
    if stamped and (stamp := _STAMP.match(line)):
        line = line[stamp.end() :]
    line = line.rstrip("\r")
    if "\r" in line:
        overwritten, _, line = line.rpartition("\r")
        if "\x1b[" in line and not re.search(r"\x1b\[[012]?K", line) and not without_escapes(line):
            # A colour code alone doesn't redraw the line, so the text before it is still seen.
            line = overwritten.rpartition("\r")[2]
    return without_escapes(line)
