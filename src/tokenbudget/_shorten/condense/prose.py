"""Plain text: whole sentences from both ends. Subtitles: whole cues, without numbers and times."""

from __future__ import annotations

import re

from .detecting import CUE_TIMES
from .ranking import Ranking, sentence_starts

# A cue's number or id, if it has one, and its times.
_CUE_HEAD = re.compile(rf"(?m)^\ufeff?(?:[\w/-]*\d[\w/-]*\r?\n)?{CUE_TIMES}.*\n")


class ProseRanking(Ranking):
    has_lines = False
    most_share = 0.5
    full_share = 0.9

    def __init__(self, text: str) -> None:
        super().__init__(text, sentence_starts(text, 0, len(text)))


class SubtitlesRanking(Ranking):
    """VTT or SRT. The mark for a gap gives the time at which the talk goes on."""

    def __init__(self, text: str) -> None:
        starts = (found.start() for found in _CUE_HEAD.finditer(text))
        super().__init__(text, dict.fromkeys([0, *starts]))

    def shown(self, start: int, end: int) -> str:
        return re.sub(r"\n\s*\n", "\n", _CUE_HEAD.sub("", self.text[start:end]))

    def gap_line(self, lines: int, end: int) -> str:
        gap, cue = super().gap_line(lines, end), _CUE_HEAD.match(self.text, end)
        return f"{gap[:-1]}, then {cue['time']}]" if cue else gap
