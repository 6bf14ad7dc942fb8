"""Shows a log's lines as a terminal would, without a CI runner's stamps."""

from __future__ import annotations

import re

from ..._support.escaping import without_escapes

# GitHub and Azure write seven decimals, which services don't. GitLab adds the stream's number.
_STAMP = re.compile(
    r"(?:[^\t\n]{0,200}\t[^\t\n]{0,200}\t)??"
    r"\ufeff?\d{4}-\d\d-\d\dT[\d:]{8}\.(?:\d{7}Z|\d{6}Z \d\d[OE]\+?) ?"
)
# A .NET service's own times have seven decimals too, and its level follows them.
_LEVEL = re.compile(r"\W{0,3}(?i:trace|debug|info|warn|error|fatal|inf|dbg|wrn|err)\w*\b")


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
