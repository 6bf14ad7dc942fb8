"""Names the server and credential that a request goes to, since what is learned belongs to those.

A name is a hash, so a guard keeps no credential.
"""

from __future__ import annotations

import hashlib
import inspect
import re
import uuid
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

_HEADERS = re.compile(r"(?i)authorization|.*(?:key|token|project|organization)")
# The rest of an AWS signature changes with each request.
_AWS_KEY = re.compile(r"^AWS4.*?Credential=(\w+).*")
# The attributes of SDKs' clients, and the arguments of litellm's functions.
_SETTINGS = (
    "base_url", "api_base", "api_key", "auth_token", "organization", "project", "aws_access_key",
    "aws_access_key_id", "aws_region_name", "vertex_project", "vertex_location",
)  # fmt: skip
# How far a function is searched for its values. What is deeper or larger goes by its `id`.
_DEEPEST_CLOSURE, _MOST_VALUES = 4, 32

#: By `id`, for as long as the object lives. Python gives a dead object's id to another.
_names: dict[int, str] = {}


def _hashed(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _text(setting: object) -> str:
    """An SDK's marker for an omitted value is false, and prints an address of its own."""
    return str(setting or "")


def of_http(url: object, headers: Mapping[str, Any]) -> str:
    telling = (pair for pair in headers.items() if _HEADERS.fullmatch(pair[0]))
    pairs = sorted((name.lower(), _AWS_KEY.sub(r"\1", _text(value))) for name, value in telling)
    return _hashed(str(url), [pair for pair in pairs if pair[0] != "idempotency-key"])


def of_client(client: object) -> str:
    """One that shows no address, such as boto3's, is told apart as an object."""
    if not getattr(client, "base_url", None):
        return _remembered(client, lambda: uuid.uuid4().hex)
    headers = getattr(client, "default_headers", None) or getattr(client, "headers", None)
    found = (getattr(client, name, None) for name in _SETTINGS)
    # Anthropic's `organization` is no setting, but a part of the API that each client has anew.
    settings = [_text(each) for each in found if getattr(each, "_client", None) is not client]
    return of_http(settings, headers if isinstance(headers, Mapping) else {})


def of_call(send: Callable[..., Any], request: Mapping[str, Any]) -> str:
    headers = request.get("extra_headers")
    parts = _of_sender(send, _DEEPEST_CLOSURE), [_text(request.get(name)) for name in _SETTINGS]
    return of_http(parts, headers if isinstance(headers, Mapping) else {})


def _of_sender(send: Any, depth: int) -> str:
    """A lambda, a partial or its settings may be made anew for each call, so each is known by
    what it holds."""
    if isinstance(send, (str, bytes, int, float, type(None))):
        return _hashed(send)
    if inspect.ismethod(send):
        return of_client(getattr(send.__self__, "_client", send.__self__))
    if depth and isinstance(send, (dict, tuple)) and len(send) <= _MOST_VALUES:
        values = send.values() if isinstance(send, dict) else send
        return _hashed([_of_sender(each, depth - 1) for each in [*values]])
    if not (depth and (isinstance(send, partial) or inspect.isfunction(send))):
        return of_client(send)
    return _remembered(send, lambda: _hashed([_of_sender(each, depth - 1) for each in _held(send)]))


def _held(send: Any) -> list[Any]:
    if isinstance(send, partial):
        return [send.func, *send.args, *send.keywords.values()]
    held = [send.__code__, *(send.__defaults__ or ())]
    for cell in send.__closure__ or ():
        with suppress(ValueError):  # The variable has yet to be assigned.
            held.append(cell.cell_contents)
    return held


def _remembered(thing: object, make_name: Callable[[], str]) -> str:
    key = id(thing)
    if key not in _names:
        try:
            weakref.finalize(thing, _names.pop, key, None)
        except TypeError:  # Lists and the like take no weak reference.
            return str(key)
    return _names.get(key) or _names.setdefault(key, make_name())
