"""One view of a message, whether it is in Chat Completions, Responses or Anthropic shape."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import repeat
from typing import Any, NamedTuple

from .._json import json_values
from .records import Path, get, is_record, plain

SYSTEM_ROLES = ("system", "developer")
THINKING_BLOCKS = ("thinking", "redacted_thinking")
_ROLES = (*SYSTEM_ROLES, "user", "assistant", "tool", "function")
_TEXT_BLOCKS = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
_ATTACHMENT_BLOCKS = ("file", "input_file", "input_audio", "audio", "document")

# What the API reads from a file or recording can't be known here. These are allowances.
_ATTACHMENT_TOKENS = 3000
_ATTACHMENT_CHARS_PER_TOKEN = 20
_SEALED_CHARS_PER_TOKEN = 4
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{256,}=*")


class Text(NamedTuple):
    """Text that may be shortened, and where in the message it is."""

    path: Path
    text: str
    is_result: bool


class Call(NamedTuple):
    id: Any
    name: str
    arguments: str


class Image(NamedTuple):
    source: str
    detail: str | None


class Message:
    """`role` is one of Chat Completions': calls and reasoning are "assistant", outputs "tool"."""

    __slots__ = (
        "allowance", "calls", "fixed", "images", "is_item", "name", "raw", "results", "role",
        "speaks", "texts", "where",
    )  # fmt: skip

    def __init__(self, raw: Any, where: str) -> None:
        self.raw = raw
        self.where = where
        self.role = role_of(raw, where)
        #: Whether it is a Responses item other than a message.
        self.is_item = get(raw, "role") is None
        #: Whether it holds anything but tool results.
        self.speaks = False
        self.name = ""
        self.texts: list[Text] = []
        #: Text that is counted and never shortened.
        self.fixed: list[str] = []
        self.calls: list[Call] = []
        #: The ids of the calls that it answers.
        self.results: list[Any] = []
        self.images: list[Image] = []
        #: Tokens charged for what can't be read.
        self.allowance = 0
        if self.is_item:
            self._read_item(get(raw, "type"))
        else:
            self._read_message()

    def _read_message(self) -> None:
        raw = self.raw
        self.name = self._string(raw, "name", optional=True)
        if self.role == "tool":
            legacy = get(raw, "role") == "function"
            self.results.append(
                ("function", self.name) if legacy else self._id(raw, "tool_call_id")
            )
        calls = get(raw, "tool_calls") or ()
        if not isinstance(calls, (list, tuple)):
            raise self._malformed("its tool_calls must be a list")
        for call in calls:
            self._read_call(self._id(call, "id"), get(call, "function") or get(call, "custom"))
        if legacy_call := get(raw, "function_call"):
            self._read_call(("function", get(legacy_call, "name")), legacy_call)
        for key in ("refusal", "reasoning_content"):
            if text := self._string(raw, key, optional=True):
                self.fixed.append(text)
        if get(raw, "audio"):
            self.allowance += _ATTACHMENT_TOKENS
        content = get(raw, "content")
        if content is not None:
            self._read_content(content, ("content",), is_result=self.role == "tool")
        elif not (self.role == "assistant" or get(raw, "role") == "function"):
            raise self._malformed("it has no content")

    def _read_item(self, kind: str) -> None:
        raw = self.raw
        call_id = get(raw, "call_id") or get(raw, "approval_request_id")
        if self.role == "tool":
            self.results.append(call_id or self._id(raw, "id" if get(raw, "id") else "call_id"))
            output = get(raw, "output")
            if isinstance(output, str) or kind in (
                "function_call_output",
                "custom_tool_call_output",
            ):
                self._read_content(output, ("output",), is_result=True)
            elif get(output, "image_url"):
                self.images.append(Image(self._string(output, "image_url"), None))
            else:
                self._read_unknown(raw)
        elif kind in ("function_call", "custom_tool_call"):
            self._read_call(self._id(raw, "call_id"), raw)
        elif kind == "reasoning":
            blocks = [*(get(raw, "summary") or ()), *(get(raw, "content") or ())]
            self.fixed += [self._string(block, "text") for block in blocks]
            self._read_sealed(self._string(raw, "encrypted_content", optional=True))
        else:
            self._read_unknown(raw)
            if call_id or kind == "mcp_approval_request":
                self.calls.append(Call(call_id or self._id(raw, "id"), "", ""))

    def _read_call(self, call_id: Any, call: Any) -> None:
        arguments = get(call, "arguments")
        arguments = get(call, "input") if arguments is None else arguments
        if not isinstance(arguments, str):
            arguments = json_values.compact(plain(arguments or {}), f"{self.where} arguments")
        self.calls.append(Call(call_id, self._string(call, "name"), arguments))

    def _read_content(self, content: Any, path: Path, *, is_result: bool) -> None:
        if isinstance(content, str):
            self.speaks |= not is_result
            self.texts.append(Text(path, content, is_result))
        elif isinstance(content, (list, tuple)):
            for index, block in enumerate(content):
                self._read_block(block, (*path, index), is_result=is_result)
        else:
            kind = type(content).__name__
            raise self._malformed(f"its {path[-1]} must be a str or a list of blocks, not {kind}")

    def _read_block(self, block: Any, path: Path, *, is_result: bool) -> None:
        kind = get(block, "type")
        if not isinstance(kind, str):
            raise self._malformed(f"block {path[-1]} has no type")
        if kind == "tool_result" and not is_result:
            self.results.append(self._id(block, "tool_use_id"))
            self._read_content(get(block, "content") or "", (*path, "content"), is_result=True)
            return
        self.speaks |= not is_result
        source = get(block, "source")
        if kind in _TEXT_BLOCKS:
            self.texts.append(Text((*path, "text"), self._string(block, "text"), is_result))
        elif kind == "tool_use":
            self._read_call(self._id(block, "id"), block)
        elif kind in ("thinking", "refusal"):
            self.fixed.append(self._string(block, kind))
        elif kind == "redacted_thinking":
            self._read_sealed(self._string(block, "data"))
        elif kind in ("image_url", "input_image", "image"):
            url = get(block, "image_url")
            data = url if isinstance(url, str) else get(url, "url") or get(source, "data")
            detail = get(block, "detail") or get(url, "detail")
            self.images.append(Image(data if isinstance(data, str) else "", detail))
        else:
            self._read_unknown(block)
            if kind in _ATTACHMENT_BLOCKS and get(source, "type") not in ("text", "content"):
                self.allowance += _ATTACHMENT_TOKENS

    def _read_sealed(self, ciphertext: str) -> None:
        self.allowance += -(-len(ciphertext) // _SEALED_CHARS_PER_TOKEN)

    def _read_unknown(self, record: Any) -> None:
        """Charge its JSON as text, and any base64 in it by size."""
        text = json_values.compact(plain(record), self.where)
        self.fixed.append(kept := _BASE64.sub("", text))
        self.allowance += (len(text) - len(kept)) // _ATTACHMENT_CHARS_PER_TOKEN

    def _string(self, record: Any, key: str, *, optional: bool = False) -> str:
        value = get(record, key)
        if value is None and optional:
            return ""
        if not isinstance(value, str):
            raise self._malformed(f"{key!r} must be a str, not {type(value).__name__}")
        return value

    def _id(self, record: Any, key: str) -> Any:
        """Hugging Face conversations have no ids, and pair calls with results by position."""
        return self._string(record, key, optional=not self.is_item) or None

    def _malformed(self, why: str) -> ValueError:
        return ValueError(f"{self.where} is malformed: {why}.")


def role_of(raw: Any, where: str) -> str:
    if type(raw) is not dict and not is_record(raw):
        raise TypeError(f"{where} must be a dict or an SDK message, not {type(raw).__name__}.")
    role, kind = get(raw, "role"), get(raw, "type")
    if role in _ROLES:
        return "tool" if role == "function" else str(role)
    if role is None and isinstance(kind, str) and _is_item(kind):
        return "tool" if kind.endswith(("_output", "_response")) else "assistant"
    found = "no role" if role is None else f"the role {role!r}, not one of {', '.join(_ROLES)}"
    raise ValueError(f"{where} is malformed: it has {found}.")


def _is_item(kind: str) -> bool:
    return kind in ("reasoning", "compaction") or ("_" in kind and kind not in _TEXT_BLOCKS)


def roles(messages: Sequence[Any]) -> list[str]:
    """Every message's role. This is all that is read of the messages that are dropped."""
    usual = _ROLES[:-1]
    found: list[Any]
    try:
        # With no Python loop, a long history of plain dicts costs next to nothing.
        found = list(map(dict.get, messages, repeat("role")))
        if set(found).issubset(usual):
            return found
    except TypeError:
        found = [message.get("role") if type(message) is dict else None for message in messages]
    for index in [index for index, role in enumerate(found) if role not in usual]:
        found[index] = role_of(messages[index], f"messages[{index}]")
    return found
