"""Guards an `ollama` client, through `_client`, its HTTP client, which the tests pin."""

from __future__ import annotations

import copy
from typing import Any

from .._chat.formats.ollama import NEVER_TRUNCATE
from .exchange import GuardState
from .httpx_client import ChatApi, guarded


def wrapped(state: GuardState, client: Any) -> Any:
    clone = copy.copy(client)
    clone._client = guarded(state, client._client, ChatApi(("/api/chat",), NEVER_TRUNCATE))
    return clone
