"""Starts the real llama-server on loopback, with a tiny model."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx2
import pytest

from scripts import write_tiny_model

WINDOW = 1024


def program(name):
    if not (server := os.environ.get("LLAMA_SERVER") or shutil.which("llama-server")):
        pytest.skip("llama-server is not on PATH, nor in LLAMA_SERVER. .ci/run installs it.")
    return os.path.join(os.path.dirname(server), name)


def tokenize(model, text, *flags):
    source = model.with_name("text.txt")
    source.write_bytes(text.encode())
    options = ["--ids", "--no-escape", "--log-disable", *flags]
    command = [program("llama-tokenize"), "-m", model, "-f", source, *options]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@contextmanager
def serving(folder, *flags):
    if not (model := folder / "tiny.gguf").exists():
        write_tiny_model.main(model)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--jinja -c {WINDOW} -np 1 -t 1 -n 4 --host 127.0.0.1 --port {port}".split()
    command, url = (
        [program("llama-server"), "-m", model, *options, *flags],
        f"http://127.0.0.1:{port}",
    )
    with open(folder / "server.log", "w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        for _ in range(600):
            assert server.poll() is None, (folder / "server.log").read_text()
            with suppress(httpx2.TransportError):
                if httpx2.get(f"{url}/health", trust_env=False).is_success:
                    break
            time.sleep(0.1)
        yield url
    finally:
        server.kill()
        server.wait()
