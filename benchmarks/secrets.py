"""How many made-up secrets `pack` masks, and how much else it masks in real repositories.

The folder has the retention benchmark's `issues.jsonl.xz`, and `rules.json`, which is what
`kingfisher rules list --format json` prints in Kingfisher 1.112. Each rule has examples.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import mean

import regex

from .harness import table
from .retention import read, tok

EVERYTHING = 10**9


def examples(folder: Path, *, held_out: bool) -> Iterator[tuple[str, str]]:
    """Each text and its secret. Half of the vendors are held out, by a hash of their names.

    Some rules find an account's name or address, which is no secret.
    """
    for rule in json.loads((folder / "rules.json").read_text(encoding="utf-8")):
        is_held_out = zlib.crc32(rule["id"].split(".")[1].encode()) % 2 == 1
        if rule["visible"] and is_held_out == held_out:
            for text in rule["examples"]:
                with suppress(regex.error):
                    if (found := regex.search(rule["pattern"], text)) and found.lastindex:
                        yield text, max(found.groups(""), key=len)


def is_masked(text: str, secret: str) -> bool:
    return secret not in tok.pack({"notes.txt": text}, EVERYTHING).text


def latest_files(repository: dict) -> dict[str, str]:
    return {name: repository["texts"][at] for name, at in repository["tasks"][-1]["files"].items()}


def secrets(folder: Path) -> None:
    rows = []
    for name, held_out in (("Held out", True), ("Tuned on", False)):
        found = [is_masked(*example) for example in examples(folder, held_out=held_out)]
        rows.append([name, str(len(found)), f"{mean(found):.0%}"])
    table("Made-up secrets", ["Vendors", "Examples", "Masked"], rows)
    rows = []
    for repository in read(folder, "issues"):
        files = latest_files(repository)
        megabytes = sum(map(len, files.values())) / 1e6
        masks = sum(tok.pack(files, EVERYTHING).masked.values())
        rows.append([repository["id"], f"{megabytes:.1f}", str(masks)])
    table("Masks in real repositories", ["Repository", "MB", "Masks"], rows)
