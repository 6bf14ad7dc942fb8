"""The tool through which a model reads back what a trim removed."""

from typing import Any

#: Offer it as a function, and answer its calls with `TextTokenizer.recall`.
RECALL_TOOL: dict[str, Any] = {
    "name": "recall",
    "description": (
        "Read back earlier parts of this conversation that were cleared, shortened or dropped. "
        "Give the ref from a note, a query, or both."
    ),
    "parameters": {
        "type": "object",
        "properties": {
            "ref": {"type": "string", "description": "The reference of one result or message."},
            "query": {"type": "string", "description": "Words that the wanted passage holds."},
            "line": {"type": "integer", "description": "With ref, the line to read on from."},
        },
    },
}
RECALL_NAME: str = RECALL_TOOL["name"]
