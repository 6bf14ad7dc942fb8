"""Plain text: whole sentences from both ends."""

from __future__ import annotations

from .ranking import Ranking, sentence_starts


class ProseRanking(Ranking):
    has_lines = False
    most_share = 0.5
    full_share = 0.9

    def __init__(self, text: str) -> None:
        super().__init__(text, sentence_starts(text, 0, len(text)))
