"""Where each release divided a corpus into blocks. None of it may change.

A cache is keyed by its blocks' text, and the held-out sample is every twentieth block. So the table
beside this file spells out the seams that each release used, and follows no engine's rules.
"""

from __future__ import annotations

import json
from pathlib import Path

from .._engines.seams import Seams, pairs_in


def divisions(special_tokens: list[str]) -> list[Seams]:
    """The one for new runs comes first."""
    table = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="ascii"))
    veto = pairs_in(special_tokens).__contains__
    return [
        Seams([(_literal(before), _literal(after)) for before, after in rules], veto)
        for rules in table.values()
    ]


def _literal(characters: str) -> str:
    """Escapes braces, which in a seam's rule would name a character class."""
    return characters.replace("{", "{{").replace("}", "}}")
