"""An agent's loop on a plain OpenAI client, in which the model can read back what was cut.

Run it with `python examples/recall_loop.py MODEL "a question about this folder"`. The client takes
its address and key from OPENAI_BASE_URL and OPENAI_API_KEY.
"""

import json
import sys
from pathlib import Path

from openai import OpenAI

from tokenbudget import RECALL_TOOL, fit_request, get_tokenizer

READ_FILE = {
    "name": "read_file",
    "description": "Read a file in the current folder.",
    "parameters": {"type": "object", "properties": {"name": {"type": "string"}}},
}
TOOLS = [{"type": "function", "function": each} for each in (READ_FILE, RECALL_TOOL)]


def read_file(name):
    files = {path.name: path for path in Path().glob("[!.]*") if path.is_file()}
    if str(name) not in files:
        return f"There is no such file. These exist: {', '.join(files)}"
    return files[name].read_text(errors="replace")


def arguments_of(call):
    try:
        return dict(json.loads(call.function.arguments))
    except (TypeError, ValueError):
        return {}


def run(client, model, task, budget=8000, most_steps=50):
    tok, history = get_tokenizer(model), [{"role": "user", "content": task}]
    for _ in range(most_steps):
        # Only the request is trimmed. The history stays whole, so recall can read all of it.
        request = fit_request({"model": model, "messages": history, "tools": TOOLS}, budget).request
        message = client.chat.completions.create(**request).choices[0].message
        history.append(message)
        if not message.tool_calls:
            return message.content
        for call in message.tool_calls:
            asked = arguments_of(call)
            if call.function.name == RECALL_TOOL["name"]:
                result = tok.recall(
                    history, budget // 8, query=asked.get("query"), ref=asked.get("ref")
                )
            else:
                result = read_file(asked.get("name"))
            history.append({"role": "tool", "tool_call_id": call.id, "content": result})
    raise RuntimeError(f"No answer came within {most_steps} steps.")


if __name__ == "__main__":
    print(run(OpenAI(), *sys.argv[1:3]))
