"""Texts for the tests: real ones from Python's own documentation and source, and hostile ones."""

import argparse
import inspect
import random
import unicodedata
from importlib.resources import files
from pydoc_data.topics import topics

import regex
from hypothesis import strategies as st

SAMPLE = (files("tokenbudget") / "compare" / "sample.txt").read_text(encoding="utf-8")
PROSE = "\n\n".join(topics.values())[:400_000]
CODE = inspect.getsource(argparse)

FRAGMENTS = [
    *" \t\n\r\x0b\x0c\x1c\x85\xa0\u2028\u3000\u200b\u200d\ufeff\x00\x7f",
    *"aAsStz'’.,;:!?/\\\"(){}<>|=_-#09½²٣éßİǅωЖяאعकिक्ก中鬱あカ한。，「▁\u0301\u0338\u0558\u0897\u061d\u0600",
    *[
        "  ",
        "   ",
        "\n\n",
        "\r\n",
        " \n",
        "the",
        " the",
        "ing",
        "informatio",
        "n't",
        "'ll",
        "123456",
    ],
    *[
        "🦩",
        "👩‍👩‍👧",
        "🇳🇴",
        "👋🏽",
        "e\u0301",
        "\u1100\u1161\u11a8",
        "ﬁ",
        "…",
        "\udc9f",
        "\ud83e\udda9",
    ],
    *["<|endoftext|>", "<|user|>", "<|im_start|>", "<|", "|>", "<s>", "</s>", "<unk>", "<mask>"],
    *[
        "[CLS]",
        "<think>",
        "<left>",
        "<right>",
        "new york",
        "New York",
        "<0x41>",
        "``",
        "Hi. ",
        "好。",
    ],
]
mixed = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join)
excerpts = st.builds(
    lambda at, n: SAMPLE[at : at + n], st.integers(0, len(SAMPLE)), st.integers(0, 200)
)
anything = st.one_of(mixed, mixed, excerpts, st.text(max_size=40))

# Inputs that break other libraries.
HOSTILE = [
    "🦩鬱" * 20,
    "🦩",
    "👩‍👩‍👧" * 9,
    "🇳🇴🇸🇪" * 9,
    "e\u0301" * 50,
    "going",
    "Café\n\tOK 🦩",
    "a <|endoftext|> b <|user|>",
    "x\udc9fy",
    "1½00 कि \u0558.a",
    "a" * 101 + " b",
]


def grapheme_edges(text):
    return {0, *(found.end() for found in regex.finditer(r"\X", text))}


def scripts():
    """Words in each of Unicode's scripts, by the first word of their characters' names."""
    found = {}
    for char in map(chr, range(0x370, 0x1F000)):
        if unicodedata.category(char)[0] in "LM":
            found.setdefault(unicodedata.name(char, "?").split()[0], []).append(char)
    rng = random.Random(0)
    words = {
        script: ["".join(rng.choices(chars, k=4)) for _ in range(50)]
        for script, chars in found.items()
        if len(chars) >= 20 and script not in ("COMBINING", "VARIATION")
    }
    return words | {"CAPITALS": ["ΚΑΛΗΜΕΡΑ", "ΚΟΣΜΕ"] * 25, "EMOJI": ["🦩", "❤️", "👩‍👩‍👧"] * 17}
