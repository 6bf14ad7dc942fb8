"""Asks an Ollama server for a model's window, which it tells only of a model that is loaded."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any


class Inquiry:
    """The caller sends each of the `questions` with the client of `chat`, the chat request, and
    passes the response to `hear`. With `loads`, the model is loaded first, as that chat would."""

    def __init__(self, chat: Any, body: Mapping[str, Any], *, loads: bool) -> None:
        self._chat, self._body, self._loads = chat, body, loads
        self._is_ollama = False
        self.window: int | None = None

    def questions(self) -> Iterator[Any]:
        yield self._request("GET", "ps", None)
        if self._loads and self._is_ollama:
            load = {key: self._body[key] for key in ("model", "options") if key in self._body}
            yield self._request("POST", "chat", load | {"messages": [], "stream": False})
            yield self._request("GET", "ps", None)

    def _request(self, method: str, name: str, json: Any) -> Any:
        chat = self._chat
        root = re.sub(r"/(?:v1/[\w/]+|api/chat)$", "", chat.url.path)
        headers = {k: v for k, v in chat.headers.items() if not k.lower().startswith("content-")}
        url = chat.url.copy_with(path=f"{root}/api/{name}")
        return type(chat)(method, url, headers=headers, json=json, extensions=chat.extensions)

    def hear(self, response: Any) -> None:
        name = str(self._body.get("model")).lower()
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # It is another server.
            for model in response.json()["models"]:
                if model["name"].lower() in (name, f"{name}:latest"):
                    self.window = int(model["context_length"])
            self._is_ollama = True
