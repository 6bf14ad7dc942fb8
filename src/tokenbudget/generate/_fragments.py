"""Regular expressions for the JSON values that outlines-core would get wrong."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

_DATE = (
    "[1-9][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"
    "|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    "|[1-9][0-9](?:0[48]|[2468][048]|[13579][26])-02-29"
)
_CLOCK = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_LOCAL_TIME = rf"{_CLOCK}:[0-5][0-9](?:\.[0-9]{{1,6}})?"
_TIME = f"{_LOCAL_TIME}(?:Z|[+-]{_CLOCK})"
_HOST = r"(?:[a-z0-9]+(?:-[a-z0-9]+)*\.)+[a-z]{2,}"
_PATH = "[A-Za-z0-9._~/?=&+-]"
_UUID = "[0-9a-f]{8}-[0-9a-f]{4}-%s[0-9a-f]{3}-%s[0-9a-f]{3}-[0-9a-f]{12}"
LOCAL_DATE_TIME = f"(?:{_DATE})T{_LOCAL_TIME}"
FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"(?:{_DATE})T{_TIME}",
    "uuid": _UUID % ("[0-9a-f]", "[0-9a-f]"),
    **{f"uuid{version}": _UUID % (version, "[89ab]") for version in "1345678"},
    "email": rf"[A-Za-z0-9_+-]+(?:\.[A-Za-z0-9_+-]+)*@{_HOST}",
    "uri": f"https?://{_HOST}(?:/{_PATH}*)?",
}
#: For a URI with length limits, which must allow all from the first figure to the second. Each
#: character of a bound costs a state, so it is far shorter than the usual limit of 2,083.
SHORT_URI = rf"https?://(?:[a-z0-9]{{1,20}}\.){{1,3}}[a-z]{{2,8}}(?:/{_PATH}{{0,80}})?"
SHORT_URI_CHARS = 11, 160

_ESCAPE = r"\\(?:[pPxu]\{[^}]*\}|[pP].|x..|u....|.)"
_TOKEN = re.compile(rf"(?s)\[\^?\]?(?:\[:\w+:\]|{_ESCAPE}|[^\]\\])*\]|{_ESCAPE}|\(\?[:a-zA-Z<]*|.")
_PLAIN = r'[^"\\\x00-\x1f]'
_ASCII = {r"\d": "[0-9]", r"\w": "[0-9A-Za-z_]", r"\W": r"[[:ascii:]&&\W]"}
_IN_JSON = {'"': r'\\"', r"\"": r'\\"', r"\\": r"\\\\", r"\n": r"\\n", r"\r": r"\\r", r"\t": r"\\t"}


def unanchored(pattern: str) -> list[str]:
    """The pattern's tokens, without anchors at the ends of alternatives: every match is whole."""
    tokens = ["|", *_TOKEN.findall(pattern), "|"]
    depths = [0]
    for token in tokens:
        depths.append(depths[-1] + token.startswith("(") - (token == ")"))
    if min(depths) < 0:
        raise ValueError(f"The pattern {pattern!r} closes a group that it never opened.")
    return [
        token
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if not (token in ("^", r"\A") and before in ("|", "(", "(?:", ")"))
        and not (token in ("$", r"\Z", r"\z") and after in ("|", ")"))
    ]


def in_string(pattern: str) -> str:
    """A schema's pattern as it applies to JSON text, where it must not match a bare quote."""

    def rewrite(token: str) -> str:
        if token in _IN_JSON:
            return f"(?:{_IN_JSON[token]})"
        if token == ".":
            return _PLAIN
        if token.startswith(("[", "\\")) or token < " ":
            if not token.startswith("[^"):
                token = re.sub(_ESCAPE, lambda found: _ASCII.get(found[0], found[0]), token)
            return f"[{token}&&{_PLAIN}]"
        return token

    return "".join(map(rewrite, unanchored(pattern)))


def numbers(low: float, high: float, *, open_low: bool, open_high: bool, whole: bool) -> str | None:
    """Numbers within the bounds. Fractions come only between two whole numbers that both are."""
    first = low if math.isinf(low) else math.floor(low) + 1 if open_low else math.ceil(low)
    last = high if math.isinf(high) else math.ceil(high) - 1 if open_high else math.floor(high)
    options = [
        *_naturals(max(first, 0), last),
        *(f"-{n}" for n in _naturals(max(-last, 1), -first)),
    ]
    if not whole:
        options = [rf"{option}(?:\.0)?" for option in options]
        first = low if math.isinf(low) else math.ceil(low)
        last = high if math.isinf(high) else math.floor(high)
        units = [*_naturals(max(first, 0), last - 1)]
        units += [f"-{n}" for n in _naturals(max(-last, 0), -first - 1)]
        options += [rf"{unit}\.[0-9]{{0,5}}[1-9]" for unit in units]
    return "|".join(options) or None


def _naturals(low: float, high: float) -> Iterator[str]:
    """Blocks such as `12[0-9]{2}` that together spell the whole numbers from `low` to `high`."""
    if low > high:
        return
    start = int(low)
    if math.isinf(high):
        digits = len(str(start))
        yield from _naturals(start, 10**digits - 1)
        yield f"[1-9][0-9]{{{digits},}}"
        return
    while start <= high:
        free = 0
        while start and start % 10 ** (free + 1) == 0 and start + 10 ** (free + 1) - 1 <= high:
            free += 1
        yield f"{start // 10**free}[0-9]{{{free}}}"
        start += 10**free


def only_whitespace(pattern: str) -> str:
    """The pattern, held to what JSON allows between values: `\\s` alone would admit U+00A0."""
    text = "".join(unanchored(pattern))
    atoms = re.sub(r"\{[\d,]+\}", "", text)
    rewritten = []
    for token in _TOKEN.findall(text):
        is_class = token.startswith(("[", "\\"))
        rewritten.append(rf"[{token}&&[ \t\r\n]]" if is_class else token)
    if not all(
        t.startswith(("[", "\\", "(")) or t in " \t\r\n|)*+?" for t in _TOKEN.findall(atoms)
    ):
        raise ValueError(f"whitespace_pattern must match only whitespace, not {pattern!r}.")
    return "".join(rewritten)
