"""A provider on loopback, with each API's own shapes and wordings. tiktoken counts for it."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import zoo

WINDOW = 2000


def size_of(body):
    listed = body.get("messages") or body.get("contents") or body.get("input")
    return zoo.counter("cl100k_base")(json.dumps(listed))


def refusal(path, size):
    if "converse" in path:
        return {"message": "Input is too long for requested model."}
    if "generateContent" in path:
        message = f"The input token count ({size}) exceeds the maximum number of tokens allowed"
        message += f" ({WINDOW})."
        return {"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}
    return {"error": {"message": f"prompt is too long: {size} tokens > {WINDOW} maximum"}}


def answer(path, size):
    if "converse" in path:
        message = {"role": "assistant", "content": [{"text": "Yes."}]}
        return {
            "output": {"message": message},
            "usage": {"inputTokens": 9, "cacheReadInputTokens": size - 9},
        }
    if "generateContent" in path:
        return {"usageMetadata": {"promptTokenCount": size}}
    if "completions" in path:
        choice = {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": "{}"},
        }
        return {"choices": [choice], "usage": {"prompt_tokens": size}}
    usage = {"input_tokens": 9, "cache_read_input_tokens": size - 9, "output_tokens": 1}
    return {"type": "message", "role": "assistant", "content": [], "output": [], "usage": usage}


class Handler(BaseHTTPRequestHandler):
    """`server.script` has answers to give first: a status, and JSON or a stream's text."""

    def do_POST(self):
        data = self.rfile.read(int(self.headers["content-length"]))
        size = size_of(body := json.loads(data))
        self.server.heard.append(
            {"body": body, "size": size, "data": data, "headers": self.headers, "path": self.path}
        )
        status, reply = (
            (400, refusal(self.path, size)) if size > WINDOW else (200, answer(self.path, size))
        )
        if self.server.judge:
            status, reply = self.server.judge(self.path, self.headers, body)
        status, reply = self.server.script.pop(0) if self.server.script else (status, reply)
        is_stream = isinstance(reply, str)
        text = reply if is_stream else json.dumps(reply)
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
        self.send_header("content-length", str(len(text) + 99 * text.endswith("dropped")))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(judge=None):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.heard, server.script, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
    server.judge = judge
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        yield server
        server.shutdown()
