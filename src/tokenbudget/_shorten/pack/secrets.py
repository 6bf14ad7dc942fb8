"""Finds the secrets in a text and masks them.

A secret is known by its vendor's shape, by its place in a URL or a header, or by the name that it
is assigned to. Every search starts from a fixed word, which keeps it about as fast as reading.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter

from ..._support.spans import Span, SpanSet
from .secret_shapes import VENDOR_KEYS

MASK = "[secret removed]"

_VENDOR_KEYS = [
    re.compile(rf"{re.escape(opening)}(?<![A-Za-z\d]{re.escape(opening)})(?:{rest})", re.ASCII)
    for opening, rest in VENDOR_KEYS.items()
]
# In these, the secret is the first group. A key's own lines follow its header, unlike in code that
# only looks for one.
_PRIVATE_KEYS = [
    re.compile(
        r"BEGIN [A-Z\d ]{,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}(?:\s|\\+[rn])*"
        r"((?:(?<=[\srn])(?=\w)|(?=\W{,40}[\w+/]{24}))"
        r"(?:(?s:.{6,20000}?)(?=\s*-{4,5} ?END)|(?:\W{,9}[\w+/=]{16,})+))"
    ),
    re.compile(r"Private-Lines: \d+\s+([\w+/=\s]{24,}?)(?=\s*Private-MAC|\Z)"),
    re.compile(r"AGE-SECRET-KEY-(1[A-Z\d]{40,})"),
]
_IN_PLACE = [
    re.compile(r"://[^\s:/@\"']{,99}:([^\s/\"'<>]{3,200})@[\w\[$%{<]"),
    re.compile(r"curl [^\n]{,200}?(?:-u|--user) ['\"]?[^\s:]+:([^\s'\"]{3,})"),
]
# These are sought in lower case, and their first group is a secret if it looks random: after the
# scheme of an Authorization header, and as all that a URL has before its host.
_RANDOM_IN_PLACE = [
    *(
        re.compile(rf"{scheme} +([\w.~+/=|-]{{12,}})".encode())
        for scheme in ("bearer", "basic", "token", r"authorization[\"']?: *[\"']?\w+")
    ),
    re.compile(rb"://([\w-]{16,}):?@"),
]
# The key of a vendor that isn't in the table, which nearly always has a short prefix too.
_PREFIXED_KEY = re.compile(
    r"_(?<=[a-z]{2}_)(?=[A-Za-z\d]{32,99}(?![\w+/-]))(?=\w*\d\w*\d\w*\d)(?=\w*[A-Z][A-Z\d])\w+"
)

# The ends of telling names, in lower case. Any value of the first kind is a secret, but a token or
# a key is often something else, so its value must look random.
_PASSWORD_NAMES = ("pass(?:word|wd|phrase|code)?", "pwd", "secret", "mnemonic")
_TOKEN_NAMES = (
    "token",
    "key(?:_base)?",
    "auth(?:orization)?",
    "credentials?",
    "sig",
    "bearer",
    "_pat",
)
_ASSIGNMENT = (
    r"(?:_?\d+|_(?:value|prod\w*|dev|live))?(?:\\?[\"'`]\]?|\*\*)?"
    r"(?:[ \t]*(?::[ \t]*&?\w+\??[ \t]*=|:=|=>|[:=])(?!=)(?:\*\*)?[ \t]*"
    # In Kubernetes' lists of names and values, in XML, and in a sentence.
    r"|,?\s+\"?value\"?[:=] ?|>(?=[^<>\s]+</)| is "
    # As an argument after its name, on a command line or in a call.
    r"|(?P<is_loose> |(?<=[\"']), ?(?=[\"'][^\n\"']+[\"']\))))"
    r"(?:[a-z]?\\?(?P<quote>[\"'`])(?P<quoted>[^\n]{4,2000}?)\\?(?P=quote)"
    r"|(?P<bare>[^\s\"'`<>,;]{4,2000}))"
)
_ASSIGNMENTS = [
    (re.compile((name + _ASSIGNMENT).encode()), name in _PASSWORD_NAMES)
    for name in (*_PASSWORD_NAMES, *_TOKEN_NAMES)
]
_NAME = re.compile(r"[\w.-]*\Z")
_NO_SECRETS_NAME = re.compile(
    r"(?i)(?:by|com|sur|first_?|low_?|high_?|band_?)pass|pub(?:lic)?.?key"
)
_KIND_OF_KEY = re.compile(
    r"(?i)(?:api|access|secret|priv\w*|auth|app|account|crypt\w*|sign\w*).?key"
)
_PLACEHOLDER = re.compile(
    r"(?i)\A(?:[$%{<\[(*!&?]+[\w{(* .-]|/|~/|\.+/|\w+://|-)|\$\{|\{\{|#\{|%\(|xxx|\.\.\.|…|\A(.)\1*\Z"
    r"|your|example|placeholder|redacted"
    r"|\A(?:none|null|true|false|\w*string|text|bool\w*|required|optional|undefined|bytes)\Z"
    r"|\A[a-z_.:-]*(?:pass|pwd|secret|token)[a-z_.-]*\Z"
)
_EXPRESSION = re.compile(r"[@:&*]?[A-Za-z_][\w.:?!]*(?:[(\[{].*|[)\]}:]*)")
_NO_CALL = re.compile(r"(?![\w.]+\(.*\)\Z)[!-~]+")
_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_LINE_END = re.compile(r"[ \t]*(?:[\r\n;#]|</|\Z)")


class MaskedText:
    """`is_code` says that a word with no quotes is a variable, where elsewhere it is a value."""

    def __init__(self, original: str, *, is_code: bool) -> None:
        pieces, position, size = list[str](), 0, 0
        #: Each mask's range in `text`, and its secret's in the original.
        self._masks: list[tuple[int, int, int, int]] = []
        for start, end in SpanSet(_secrets(original, is_code)).spans:
            # Line breaks stay, so that the lines after it keep their numbers.
            mask = MASK + "\n" * original.count("\n", start, end)
            pieces += original[position:start], mask
            size += start - position + len(mask)
            self._masks.append((size - len(mask), size, start, position := end))
        self.text = "".join([*pieces, original[position:]])

    def masks_in(self, spans: Sequence[Span]) -> int:
        kept = SpanSet(spans)
        return sum([*kept.missing(mask[:2])] != [mask[:2]] for mask in self._masks)

    def in_original(self, span: Span) -> Span:
        """An edge that is inside a mask moves outwards, to the edge of its secret."""
        return self._position(span[0], is_end=False), self._position(span[1], is_end=True)

    def _position(self, position: int, *, is_end: bool) -> int:
        if not (before := bisect_right(self._masks, position - 1, key=itemgetter(0))):
            return position
        _, mask_end, start, end = self._masks[before - 1]
        return end + position - mask_end if position >= mask_end else end if is_end else start


def holds_a_private_key(text: str) -> bool:
    return any(pattern.search(text) for pattern in _PRIVATE_KEYS)


def _secrets(text: str, is_code: bool) -> Iterator[Span]:
    for opening, pattern in zip(VENDOR_KEYS, _VENDOR_KEYS, strict=True):
        if opening in text:
            yield from map(re.Match.span, pattern.finditer(text))
    for pattern in _PRIVATE_KEYS:
        yield from (found.span(1) for found in pattern.finditer(text))
    for pattern in _IN_PLACE:
        yield from (f.span(1) for f in pattern.finditer(text) if not _PLACEHOLDER.search(f[1]))
    # One byte for each character, so that positions stay the same.
    lowered = text.encode("ascii", "replace").lower()
    spans = [found.span(1) for each in _RANDOM_IN_PLACE for found in each.finditer(lowered)]
    spans += ((found.start() + 1, found.end()) for found in _PREFIXED_KEY.finditer(text))
    yield from (span for span in spans if _looks_random(text[slice(*span)], 12))
    for assignment, is_password in _ASSIGNMENTS:
        for found in assignment.finditer(lowered):
            if _is_a_secrets_value(text, found, is_password=is_password, is_code=is_code):
                yield found.span("quoted" if found["quoted"] else "bare")


def _is_a_secrets_value(
    text: str, found: re.Match[bytes], *, is_password: bool, is_code: bool
) -> bool:
    start, end = found.span("quoted" if found["quoted"] else "bare")
    value, before = text[start:end], text[max(found.start() - 40, 0) : found.start()]
    name = next(_NAME.finditer(before))[0] + text[found.start() : start]
    if _PLACEHOLDER.search(value) or _NO_SECRETS_NAME.search(name):
        return False
    if found["is_loose"] and not (name.startswith("--") or (name.isupper() and "_" in name)):
        return False
    if found["bare"] and is_code and _EXPRESSION.fullmatch(value):
        return _looks_random(value, 20) and value.isalnum()
    is_password = is_password or "secret" in name.lower()
    if not is_password or name.endswith(" is "):
        is_plain_key = found[0].startswith((b"key", b"sig")) and not _KIND_OF_KEY.search(name)
        return _looks_random(value, 30 if is_plain_key else 8)
    if found["quoted"]:  # With spaces it may be a message, such as "Enter it again".
        return " " not in value or (
            bool(re.search("(?i)phrase|mnemonic", name)) and value.islower()
        )
    is_reference = _EXPRESSION.fullmatch(value) and not re.fullmatch(r"[\w!?]+", value)
    return not is_reference and (bool(_LINE_END.match(text, end)) or _looks_random(value, 8))


def _looks_random(value: str, least_chars: int) -> bool:
    """Whether its runs of digits, small letters and capitals are shorter than a name's words."""
    if len(value) < least_chars or _PLACEHOLDER.search(value) or not _NO_CALL.fullmatch(value):
        return False
    runs = _RUN.findall(value)
    has_a_digit_inside = re.search(r"\d[A-Za-z]|[A-Za-z]\d{3}", value)
    chars_per_run = sum(map(len, runs)) / max(len(runs), 1)
    return chars_per_run < (8 if has_a_digit_inside else 2.6 if value.isalnum() else 0)
