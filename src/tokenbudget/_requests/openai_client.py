"""Guards an `openai` client. It has no middleware, so it gets an HTTP client that wraps its own.

That needs two of the SDK's private names, which the tests pin: `_client`, its HTTP client, and on
Bedrock `_prepare_request`, which signs a body.
"""

from __future__ import annotations

from typing import Any

import openai

from .exchange import GuardState
from .httpx_client import ChatApi, guarded


def wrapped(state: GuardState, client: Any) -> Any:
    # Before 3, it retries whatever an HTTP client raises, and then reports a connection error.
    if int(openai.__version__.partition(".")[0]) < 3:
        raise TypeError(
            f"wrap needs openai 3 or later, not {openai.__version__}. Upgrade it, or use "
            "guard.call(client.chat.completions.create, **request)."
        )
    api = ChatApi(("/chat/completions", "/responses"), {}, client._prepare_request)
    return client.copy(http_client=guarded(state, client._client, api))
