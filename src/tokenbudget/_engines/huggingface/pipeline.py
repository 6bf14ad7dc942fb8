"""Finds the seams of a `tokenizer.json` pipeline. One with an unknown step gets no seams."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from .. import patterns
from ..base import mend
from ..seams import CANDIDATES, LINE_STARTS, SPACES, VISIBLE, WHITESPACE, SeamRule, Seams, pairs_in

#: A part of a `tokenizer.json`.
Spec = dict[str, Any]

BYTE_FALLBACK = frozenset(f"<0x{byte:02X}>" for byte in range(256))
_DROPS_WHITESPACE = ("BertPreTokenizer", "Whitespace", "WhitespaceSplit")
# These rewrite one character or grapheme at a time, or touch only the text's ends.
_LOCAL_NORMALIZERS = frozenset(
    "BertNormalizer Lowercase NFC NFD NFKC NFKD Nmt Precompiled Prepend Strip StripAccents".split()
)
_BERT_PUNCTUATION: SeamRule = (VISIBLE, "{punctuation}")


class Pipeline:
    def __init__(self, spec: Spec, *, parse_special: bool) -> None:
        self.spec = spec
        self.model: Spec = spec["model"]
        self.normalizers = _flatten(spec.get("normalizer"), "normalizers")
        self.splitters = _flatten(spec.get("pre_tokenizer"), "pretokenizers")
        self.added: list[Spec] = spec.get("added_tokens") or []
        #: The added tokens that a text can spell.
        self.matched = [token for token in self.added if parse_special or not token["special"]]

    @property
    def is_plain_bpe(self) -> bool:
        extras = ("dropout", "continuing_subword_prefix", "end_of_word_suffix")
        return self.model["type"] == "BPE" and not any(map(self.model.get, extras))

    @property
    def is_byte_level(self) -> bool:
        return "ByteLevel" in kinds(self.splitters)

    @property
    def has_byte_fallback(self) -> bool:
        return (
            self.is_plain_bpe
            and self.model.get("byte_fallback", False)
            and self.model["vocab"].keys() >= BYTE_FALLBACK
        )

    @property
    def only_marks_spaces(self) -> bool:
        """Llama-2 and Gemma style: spaces become `▁`, and the whole text is one word."""
        replaced = any(map(_marks_spaces, self.normalizers))
        return all(_marks_spaces(n) or n["type"] == "Prepend" for n in self.normalizers) and all(
            (s["type"] == "Metaspace" and s["replacement"] == "▁" and not s["split"])
            or (s["type"] == "Split" and s["pattern"] == {"String": " "} and replaced)
            for s in self.splitters
        )

    @property
    def pattern_rules(self) -> tuple[SeamRule, ...]:
        """The seam rules of the GPT-style patterns that run first. Later steps only subdivide."""
        found: list[str] = []
        for step in self.splitters:
            if step["type"] == "ByteLevel" and step.get("use_regex", True):
                found.append(patterns.GPT2)
            elif step["type"] == "Split" and _keeps_matches(step):
                found.append(step["pattern"].get("Regex", ""))
            elif step["type"] != "Digits":
                break
            if rules := patterns.rules_for(*found):
                return rules
        return ()

    @property
    def _drops_whitespace(self) -> bool:
        return bool(self.splitters) and self.splitters[0]["type"] in _DROPS_WHITESPACE

    @property
    def treats_start_specially(self) -> bool:
        schemes = {s["prepend_scheme"] for s in self.splitters if s["type"] == "Metaspace"}
        prefixes = "always" in schemes or any(s.get("add_prefix_space") for s in self.splitters)
        return (
            bool({"Prepend", "Strip"} & set(kinds(self.normalizers)))
            or "first" in schemes
            or (prefixes and not self._drops_whitespace)
        )

    def seams(self, normalize: Callable[[str], str]) -> Seams:
        rules = self._rules(normalize)
        needs_lead = self.treats_start_specially
        if needs_lead:
            # A lead of whitespace could be stripped, or belong to an added token.
            rules = tuple(rule for rule in rules if rule not in LINE_STARTS)
        late = [token for token in self.matched if token["normalized"] and self.normalizers]
        if late and rules:
            # These are matched after normalising, so their letters say nothing about the text's.
            joins_words = any(_joins_words(normalize(token["content"])) for token in late)
            rules = () if joins_words or any(token["rstrip"] for token in late) else SPACES
        veto = self._veto(needs_lead)
        if self._rewrites_text and not self._drops_whitespace:
            veto = partial(_veto_after_blank, veto, normalize)
        return Seams(rules, veto, needs_lead=needs_lead)

    @property
    def _rewrites_text(self) -> bool:
        return not (self.only_marks_spaces or set(kinds(self.normalizers)) <= {"NFC"})

    def _rules(self, normalize: Callable[[str], str]) -> tuple[SeamRule, ...]:
        if self.only_marks_spaces:
            mergeable = self.is_plain_bpe and not self.model.get("ignore_merges")
            return CANDIDATES if mergeable else ()
        steps = set(kinds(self.normalizers))
        if steps <= {"NFC"} and self.pattern_rules:
            return self.pattern_rules
        if not self.splitters or not all(map(_is_local, self.normalizers)):
            return ()
        first = self.splitters[0]
        keeps_space = normalize("a b")[-2:-1] == " "
        if self._drops_whitespace and keeps_space:
            blanks = all(normalize(f"a{blank}b")[-2:-1].isspace() for blank in "\t\r\n")
            rules = WHITESPACE if blanks else SPACES
            if first["type"] == "BertPreTokenizer" and steps <= {"BertNormalizer", "Lowercase"}:
                return (*rules, _BERT_PUNCTUATION)
            return rules
        if "BertNormalizer" in steps:
            return ()  # It pads Chinese with spaces, which these splitters would keep.
        if first["type"] == "Metaspace" and first["split"]:
            spaces = (" ", first["replacement"])
            marked = [b for b in " \t\r\n" if normalize(f"a{b}b")[-2:-1] in spaces]
            return ((VISIBLE, "".join(marked)),) if " " in marked else ()
        return SPACES if self.pattern_rules and keeps_space else ()

    def _veto(self, needs_lead: bool) -> Callable[[str], bool]:
        # A special token that is read as text still hides an added token that overlaps it.
        inside = pairs_in(token["content"] for token in self.added) if self.matched else set()
        sticky = [t for t in self.matched if t["single_word"] or t["lstrip"] or t["rstrip"]]
        firsts = {token["content"][:1] for token in sticky}
        lasts = {token["content"][-1:] for token in (self.matched if needs_lead else sticky)}
        can_merge = _merge_test(self) if self.only_marks_spaces else None
        return lambda pair: (
            pair in inside
            or pair[0] in lasts
            or pair[1] in firsts
            or (can_merge is not None and can_merge(pair))
        )

    def max_token_chars(self, alphabet: list[str]) -> int | None:
        """The most characters one token can cover, if no step drops or absorbs any."""
        if not self.is_plain_bpe or any(t["lstrip"] or t["rstrip"] for t in self.matched):
            return None
        vocab, steps = self.model["vocab"], set(kinds(self.normalizers))
        longest = max(map(len, [*vocab, *(token["content"] for token in self.matched)]), default=1)
        if self.only_marks_spaces and self.has_byte_fallback:
            return longest
        keeps_all = self.is_byte_level and all(
            s["type"] in ("ByteLevel", "Digits") or s.get("behavior") == "Isolated"
            for s in self.splitters
        )
        if keeps_all and steps <= {"NFC"} and all(byte in vocab for byte in alphabet):
            return longest * (4 if steps else 1)  # NFC composes up to four code points into one.
        return None


def kinds(steps: list[Spec]) -> list[str]:
    return [step["type"] for step in steps]


def _flatten(step: Spec | None, children: str) -> list[Spec]:
    if step is None:
        return []
    if step["type"] != "Sequence":
        return [step]
    return [leaf for child in step[children] for leaf in _flatten(child, children)]


def _marks_spaces(step: Spec) -> bool:
    return step == {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}


def _keeps_matches(step: Spec) -> bool:
    return step["behavior"] == "Isolated" or (step["behavior"], step["invert"]) == ("Removed", True)


def _is_local(step: Spec) -> bool:
    if step["type"] != "Replace":
        return step["type"] in _LOCAL_NORMALIZERS
    if step["pattern"] in ({"String": " "}, {"Regex": " {2,}"}):
        return step["content"] in (" ", "▁")
    return step["pattern"] in ({"String": "``"}, {"String": "''"}) and step["content"] == '"'


def _veto_after_blank(
    veto: Callable[[str], bool], normalize: Callable[[str], str], pair: str
) -> bool:
    """A character that normalises to a space or to nothing joins the whitespace after it.

    A precompiled normalizer drops an accent along with the no-break space that it sits on.
    """
    left = mend(pair[0])
    endings = (normalize(f"a{blank}{left}")[-1:] for blank in " \xa0")
    stripped = normalize(f"a {left}") == normalize("a ")
    return veto(pair) or stripped or any(end.isspace() or end == "▁" for end in endings)


def _joins_words(content: str) -> bool:
    return any(map(str.isspace, content.replace("▁", " ").lstrip()))


def _merge_test(pipeline: Pipeline) -> Callable[[str], bool]:
    """BPE never merges across two characters that no token holds side by side."""
    vocab = list(pipeline.model["vocab"])
    knows_all = pipeline.has_byte_fallback

    @cache
    def tables() -> tuple[set[str], set[str]]:
        words = [word for word in vocab if word not in BYTE_FALLBACK]
        return pairs_in(words), {word for word in words if len(word) == 1}

    mark = "▁" if pipeline.splitters or any(map(_marks_spaces, pipeline.normalizers)) else " "

    def can_merge(pair: str) -> bool:
        joined, chars = tables()
        pair = pair.replace(" ", mark)
        # Unknown characters are dropped or fused, which brings others side by side.
        return pair in joined or not (knows_all or chars.issuperset(pair))

    return can_merge
