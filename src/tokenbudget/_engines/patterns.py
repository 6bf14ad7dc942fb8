"""The published pre-tokenizer patterns whose seams are known."""

from __future__ import annotations

from .seams import LINE_STARTS, WHITESPACE, WORD_ENDS, SeamRule

CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_OTHER = r" ?[^\s\p{L}\p{N}]+"
_BLANK = r"\s*[\r\n]+|\s+(?!\S)|\s+"


def _cased(suffix: str, digits: str, upper: str = _UPPER, lower: str = _LOWER) -> str:
    words = f"{_LEAD}{upper}*{lower}+{suffix}|{_LEAD}{upper}+{lower}*{suffix}"
    return rf"{words}|{digits}|{_OTHER}[\r\n/]*|{_BLANK}"


O200K = _cased(f"{_CONTRACTION}?", r"\p{N}{1,3}")
TEKKEN = _cased("", r"\p{N}")
# llama.cpp's forms of those two, which tell the case only of ASCII letters.
_ASCII_CASES = r"(?:(?![a-z])[\p{L}\p{M}])", r"(?:(?![A-Z])[\p{L}\p{M}])"
GGUF_O200K = _cased(f"{_CONTRACTION}?", r"\p{N}{1,3}", *_ASCII_CASES)
GGUF_TEKKEN = _cased("", r"\p{N}", *_ASCII_CASES)
LLAMA3 = rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_OTHER}[\r\n]*|{_BLANK}"
QWEN2 = LLAMA3.replace("{1,3}", "")
QWEN35 = QWEN2.replace(r"\p{L}+", r"[\p{L}\p{M}]+").replace(r"\s\p{L}", r"\s\p{L}\p{M}")
GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
R50K = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
# DeepSeek V3 splits three times over.
DEEPSEEK = (
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+"
    "|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*"
    "|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
)

_RULES: dict[tuple[str, ...], tuple[SeamRule, ...]] = {
    **{(p,): WORD_ENDS + LINE_STARTS for p in (CL100K, O200K, TEKKEN, LLAMA3, QWEN2, QWEN35)},
    **{(p,): WORD_ENDS + LINE_STARTS for p in (GGUF_O200K, GGUF_TEKKEN)},
    # GPT-2 never joins a newline to what is before it.
    **{(p,): WHITESPACE + WORD_ENDS[1:] for p in (GPT2, R50K)},
    (r"\p{N}", GPT2): WHITESPACE + WORD_ENDS[1:],
    DEEPSEEK: WORD_ENDS + LINE_STARTS,
}


def rules_for(*patterns: str) -> tuple[SeamRule, ...]:
    """The seam rules of patterns applied one after another: none unless they are known."""
    return _RULES.get(patterns, ())
