"""An e-mail, or a web page that was saved in the same form (MHTML), as a mail program shows it."""

from __future__ import annotations

import email
import email.policy
from collections.abc import Iterator
from typing import Any

from .._support.escaping import without_escapes
from ._html import labelled_encoding, markdown_of_html

_HEADERS = ("From", "To", "Cc", "Date", "Subject")


def markdown_of_mail(data: bytes) -> str:
    message = email.message_from_bytes(
        data.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default
    )
    return "\n\n".join(filter(None, (each.strip() for each in _message(message)))) + "\n"


def _message(message: Any) -> Iterator[str]:
    yield "\n".join(f"{name}: {message[name]}" for name in _HEADERS if message[name])
    yield from _shown(message)


def _shown(part: Any) -> Iterator[str]:
    kind = part.get_content_type()
    if kind == "message/rfc822":
        yield from _message(part.get_payload(0))
    elif kind in ("multipart/alternative", "multipart/related") and (
        body := part.get_body(("html", "plain"))
    ):
        yield from _shown(body)
    elif part.is_multipart():
        for each in part.get_payload():
            yield from _shown(each)
    elif kind.startswith("multipart/"):
        raise ValueError("its parts can't be found")
    elif part.is_attachment() or kind not in ("text/plain", "text/html"):
        yield f"(Attachment: {part.get_filename() or kind})"
    else:
        data = part.get_payload(decode=True)
        text = data.decode(labelled_encoding(data, part.get_content_charset()), "replace")
        yield markdown_of_html(text) if kind == "text/html" else _plain(text)


def _plain(text: str) -> str:
    return "\n".join(without_escapes(text).splitlines())
