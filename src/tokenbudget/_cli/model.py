"""Show a model's context window, size and KV cache, without downloading its weights.

For a hosted model, such as claude-sonnet-4-5, it shows the limits in the catalogue.
"""

from __future__ import annotations

import argparse
import os
import re
from typing import TYPE_CHECKING, Any

from .._support.escaping import json_text, visible

if TYPE_CHECKING:
    from .._models.models import Model


def _memory(text: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])(I)?)?B?", text.strip().upper())
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 24GB or 80GiB")
    power = " KMGT".index(found[2] or " ")
    return round(float(found[1]) * int((1024 if found[3] else 1000) ** power))


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a model's name, a Hub id, a folder, a GGUF file, a .safetensors file or its index",
    )
    parser.add_argument("--revision", help="a branch, tag or commit on the Hub")
    parser.add_argument(
        "--memory",
        type=_memory,
        metavar="SIZE",
        help="say how many tokens fit beside the weights in, say, 24GB or 24GiB",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    from .._models import models

    model = None if os.path.exists(args.model) or args.revision else models.find(args.model)
    # These are a gateway's spelling, but also the Hub ids of the weights.
    if model and not args.model.lower().startswith("openai/gpt-oss"):
        _show_limits(args, model)
    else:
        _show_weights(args)
    return 0


def _print(lines: dict[str, str]) -> None:
    for label, value in lines.items():
        print(f"{label:16}{visible(value)}")


def _show_limits(args: argparse.Namespace, model: Model) -> None:
    if args.memory is not None:
        raise ValueError(f"--memory needs weights, so give a Hub id or a folder, not {args.model}")
    limits = model.limits
    if args.json:
        counting = {"tokenizer": model.vocabulary, "exact": model.is_published}
        print(json_text({"model": args.model} | limits._asdict() | counting, indent=2))
        return
    unknown = "unknown: " + ("the server sets it" if model.is_ollama else "not in the catalogue")
    figures = {"Context window": limits.context_window, "Output limit": limits.max_output_tokens}
    if limits.max_input_tokens:
        figures["Input limit"] = limits.max_input_tokens
    lines = {
        label: f"{tokens:,} tokens" if tokens else unknown for label, tokens in figures.items()
    }
    accuracy = "exact" if model.is_published else "an estimate"
    _print(lines | {"Tokenizer": f"{model.vocabulary}, {accuracy}"})


def _show_weights(args: argparse.Namespace) -> None:
    from ..model import inspect_model

    info = inspect_model(args.model, revision=args.revision)
    figures: dict[str, Any] = {"model": args.model} | vars(info)
    del figures["tensors"]
    if args.memory is not None:
        figures |= {
            "memory_bytes": args.memory,
            "tokens_in_memory": info.tokens_in_memory(args.memory),
        }
    if args.json:
        print(json_text(figures, indent=2))
        return

    def figure(name: str, unit: str) -> str:
        if figures[name] is None:
            return f"unknown: {info.reasons.get(name) or info.reasons['kv_bytes_per_token']}"
        return f"{figures[name]:,} {unit}"

    lines = {
        "Context window": figure("context_window", "tokens"),
        "Parameters": ", ".join(f"{count:,} {dtype}" for dtype, count in info.parameters.items()),
        "Weights": figure("weight_bytes", "bytes"),
        "KV cache": figure("kv_bytes_per_token", "bytes per token"),
    }
    if args.memory is not None:
        lines["Memory holds"] = figure("tokens_in_memory", "tokens beside the weights")
    _print(lines)
