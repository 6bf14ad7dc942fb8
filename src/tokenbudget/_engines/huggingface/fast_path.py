"""Runs a Hugging Face pipeline on splintr, for the pipelines and texts where the two agree."""

from __future__ import annotations

import json
import re
import unicodedata
from functools import cache, partial
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

from .. import accelerator
from ..accelerator import Accelerator
from .pipeline import BYTE_FALLBACK, Pipeline, Spec, kinds

if TYPE_CHECKING:
    from tokenizers import Tokenizer

# Assigned in Unicode 3.2, but in another category today.
_RECLASSIFIED = "\u166d\u1734\u17b4\u17b5\u1885\u1886"
# Currency signs, symbols, emoji and their tags: later additions to blocks that have no marks.
_SYMBOLS = (
    "\u20a0-\u20bf\u2300-\u23ff\u2600-\u2767\u2795-\u27bf\u2b00-\u2bff"
    "\U0001f000-\U0001f0ff\U0001f170-\U0001f1ac\U0001f1e6-\U0001faff\U000e0020-\U000e007f"
)


class FastPath:
    """An accelerator, and a test for the texts on which it differs from tokenizers."""

    def __init__(self, spec: Spec, avoided: list[str], *, normalizes: bool) -> None:
        import splintr

        self.accelerator = Accelerator(partial(splintr.from_json_bytes, json.dumps(spec).encode()))
        self._avoided = re.compile("|".join(map(re.escape, avoided))) if avoided else None
        self._unsettled = unsettled_characters() if normalizes else None

    def takes(self, text: str) -> bool:
        if not text or (self._avoided and self._avoided.search(text)):
            return False
        return not self._unsettled or text.isascii() or not self._unsettled.search(text)


@cache
def unsettled_characters() -> re.Pattern[str]:
    """Finds newer marks, which the libraries normalize differently as their Unicode differs."""

    def settled(code: int) -> bool:
        char = chr(code)
        assigned = unicodedata.ucd_3_2_0.category(char) not in ("Cn", "Cs")
        return assigned and char not in _RECLASSIFIED

    runs = [list(run) for keep, run in groupby(range(0x10000), settled) if keep]
    return re.compile(
        "[^" + "".join(f"\\u{r[0]:04x}-\\u{r[-1]:04x}" for r in runs) + _SYMBOLS + "]"
    )


def make_fast_path(pipeline: Pipeline, reference: Tokenizer) -> FastPath | None:
    if not accelerator.available() or not _is_allowed(pipeline):
        return None
    if pipeline.normalizers and any(token["normalized"] for token in pipeline.matched):
        return None
    model = _canonical_bpe(pipeline, reference) if pipeline.is_plain_bpe else pipeline.model
    if model is None:
        return None
    # splintr gets only added tokens with no effect on the text around them.
    simple = pipeline.is_byte_level and not any(
        token["single_word"] or token["lstrip"] or token["rstrip"] for token in pipeline.matched
    )
    given = pipeline.matched if simple else []
    avoided = [] if simple else pipeline.matched
    if given or model["type"] == "Unigram":
        # Specials read as text can hide an added token, or be pieces of a Unigram vocabulary.
        avoided = [*avoided, *(t for t in pipeline.added if t["special"] and t not in given)]
    spec = pipeline.spec | {"model": model, "added_tokens": given}
    spec |= {"post_processor": None, "decoder": None}
    normalizes = bool(pipeline.normalizers or model["type"] == "WordPiece")
    try:
        return FastPath(
            spec,
            [token["content"] for token in avoided],
            normalizes=normalizes and not pipeline.only_marks_spaces,
        )
    except Exception:
        return None  # splintr refuses what it doesn't model.


def _is_allowed(pipeline: Pipeline) -> bool:
    """The pipelines that the tests compare with the reference."""
    model = pipeline.model
    normalizers, splitters = kinds(pipeline.normalizers), kinds(pipeline.splitters)
    if model["type"] == "WordPiece":
        return (normalizers, splitters) == (["BertNormalizer"], ["BertPreTokenizer"]) and (
            model["continuing_subword_prefix"] == "##"
        )
    if model["type"] == "Unigram":
        return (
            normalizers in ([], ["Precompiled"], ["NFKC"])
            and splitters in (["Metaspace"], ["WhitespaceSplit", "Metaspace"])
            and pipeline.splitters[-1]
            == {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
            and model["unk_id"] is not None
            and not model.get("byte_fallback")
        )
    if pipeline.only_marks_spaces:
        return pipeline.has_byte_fallback and _is_llama_style(pipeline)
    return (
        pipeline.is_plain_bpe
        and normalizers in ([], ["NFC"])
        and splitters[-1:] == ["ByteLevel"]
        and set(splitters[:-1]) <= {"Split", "Digits"}
        and bool(pipeline.pattern_rules)
        and not pipeline.treats_start_specially
    )


def _is_llama_style(pipeline: Pipeline) -> bool:
    steps = kinds(pipeline.normalizers + pipeline.splitters)
    return steps in (["Prepend", "Replace"], ["Replace"], ["Replace", "Split"], ["Metaspace"]) and (
        all(step.get("prepend", "▁") == "▁" for step in pipeline.normalizers)
        and all(step.get("behavior") != "Removed" for step in pipeline.splitters)
    )


def _canonical_bpe(pipeline: Pipeline, reference: Tokenizer) -> Spec | None:
    """The model, pruned so that splintr's way of merging gives the reference's tokens.

    tokenizers merges the listed pairs; splintr merges any pair that spells a token, and looks up
    whole words. They agree when every token is what its own text merges to. A token that isn't
    can never come from merging, so it is left out.
    """
    model, bpe = pipeline.model, reference.model
    whole_words = bool(model.get("ignore_merges"))
    bpe.ignore_merges = False
    pieces = {token: len(bpe.tokenize(token)) for token in model["vocab"] if len(token) > 1}
    bpe.ignore_merges = whole_words
    if whole_words and (2 in pieces.values() or not pipeline.is_byte_level):
        return None
    unmade = {token for token, count in pieces.items() if count != 1} - BYTE_FALLBACK
    merges = [(a, b) for a, b in model["merges"] if not {a, b, a + b} & unmade]
    vocab = {t: i for t, i in model["vocab"].items() if whole_words or t not in unmade}
    return {**model, "vocab": vocab, "merges": _one_rank_each(merges), "unk_token": None}


def _one_rank_each(merges: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Where several merges, far apart in the list, spell one token, keep the one that is used."""
    seen: set[str] = set()
    scattered: set[str] = set()
    for token, _ in groupby(a + b for a, b in merges):
        (scattered if token in seen else seen).add(token)
    if not scattered:
        return merges
    ranks = {pair: rank for rank, pair in enumerate(merges)}
    used = {_last_merge(token, ranks) for token in scattered}
    return [pair for pair in merges if pair in used or pair[0] + pair[1] not in scattered]


def _last_merge(token: str, ranks: dict[tuple[str, str], int]) -> tuple[str, ...]:
    parts = list(token)
    while len(parts) > 2:
        _, at = min((ranks.get(pair, len(ranks)), i) for i, pair in enumerate(pairwise(parts)))
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return tuple(parts)
