"""Symbol fonts keep their signs at the codes of letters, so that in Symbol, `m` shows as µ."""

from __future__ import annotations

# From code 32 on. A space stands for a piece of a tall bracket, or for no sign.
_SYMBOL = (
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾"
    + "αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼"
    + " " * 33
    + "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑           ⟩∫⌠|⌡"
)
# Of the picture fonts, the signs that carry a meaning in forms and lists.
_FONTS = {
    "symbol": dict(enumerate(_SYMBOL, 32)),
    "wingdings": dict(
        zip(
            b"(*JKLlnopqrvx\x9f\xa1\xa7\xa8\xab\xd8\xdf\xe0\xe1\xe2\xe7\xe8\xf0\xfb\xfc\xfd\xfe",
            "☎✉☺😐☹●■☐☐☐☐❖☒•○▪☐★➢←→↑↓←→⇨✗✓☒☑",
            strict=True,
        )
    ),
    "wingdings 2": dict(zip(b"*OPQRST\x97\x98\x99\xa2\xa3", "☐✗✓☒☑☒☒•●○■☐", strict=True)),
    "wingdings 3": dict(zip(b"\x21\x22\x23\x24pqtu", "←→↑↓▲▼◀▶", strict=True)),
    "webdings": dict(zip(b"acgr", "✓☐■✗", strict=True)),
}
# Such a font's codes may also be written from here on, among Unicode's private characters.
_PRIVATE = 0xF000
_UNKNOWN = "\ufffd"

#: For `str.translate`, where the font isn't known. Wingdings' boxes are far commoner than Symbol's
#: signs at the same codes.
PRIVATE_SIGNS = {
    _PRIVATE + code: sign
    for code, sign in [
        *_FONTS["symbol"].items(),
        *((code, _FONTS["wingdings"][code]) for code in b"\xa8\xfb\xfc\xfd\xfe"),
    ]
    if sign != " " or code == 32
}


def is_symbol_font(font: str) -> bool:
    return font.strip().lower() in _FONTS


def as_shown(text: str, font: str) -> str:
    """The signs that a font shows for the text. A picture that we don't know becomes U+FFFD."""
    if (signs := _FONTS.get(font.strip().lower())) is None:
        return text
    codes = (ord(char) - _PRIVATE if 0 < ord(char) - _PRIVATE < 256 else ord(char) for char in text)
    return "".join(signs.get(code, _UNKNOWN) if 32 < code < 256 else chr(code) for code in codes)
