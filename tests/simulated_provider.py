"""A provider that enforces pairing, alternation, thinking and a window, in two APIs' shapes."""

import hashlib
import json
from itertools import pairwise

from . import chat_shapes, zoo

WINDOW = 6000
IMAGE_TOKENS = 30
BETA = "thinking-binding-controls-2026-08-01"


def blocks_of(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def size_of(messages):
    """Its own count, which is near the guard's but never the same."""
    count, total = zoo.counter("cl100k_base"), 0
    for message in messages:
        total += 5 + sum(count(json.dumps(call)) for call in message.get("tool_calls", ()))
        for block in blocks_of(message):
            text = block.get("text") or block.get("thinking") or block.get("content")
            is_image = "image" in block["type"]
            total += IMAGE_TOKENS if is_image else count(text or json.dumps(block))
    return total


def signature(messages):
    """What binds a thinking block to everything before it."""
    return hashlib.sha256(json.dumps(messages, sort_keys=True).encode()).hexdigest()[:16]


def has_stale_thinking(messages):
    return any(
        block["type"] == "thinking" and block["signature"] != signature(messages[:at])
        for at, message in enumerate(messages)
        for block in blocks_of(message)
    )


def check(path, messages):
    if path.endswith("/messages"):
        chat_shapes.check_anthropic(messages)
        roles = [message["role"] for message in messages]
    else:
        chat_shapes.check_completions(messages)
        roles = [m["role"] for m in messages if m["role"] in ("user", "assistant")]
        roles = [
            role for role, after in pairwise([*roles, None]) if (role, after) != ("assistant",) * 2
        ]
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"] * (len(roles) % 2)


def judge(path, headers, body):
    """A status and a reply."""
    messages = body.get("messages") or []
    try:
        check(path, messages)
    except (AssertionError, KeyError):
        return 400, {"error": {"message": "The messages are invalid."}}
    binding = (body.get("thinking") or {}).get("block_binding")
    if binding and BETA not in headers.get("anthropic-beta", ""):
        return 400, {"error": {"message": "thinking.block_binding: Extra inputs are not permitted"}}
    if has_stale_thinking(messages) and not binding:
        return 400, {"error": {"message": "The block is bound to a different conversation."}}
    if (size := size_of(messages)) + body.get("max_tokens", 0) > WINDOW:
        return 400, {"error": {"message": f"prompt is too long: {size} tokens > {WINDOW} maximum"}}
    usage = {"prompt_tokens": size} if path.endswith("completions") else {"input_tokens": size}
    return 200, {"id": signature(messages), "usage": usage, "content": [], "choices": []}
