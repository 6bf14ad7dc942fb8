"""Strips a gateway's prefixes and suffixes from a model's name."""

from __future__ import annotations

import re
from typing import NamedTuple

_GATEWAYS = frozenset(
    "anthropic azure azure_ai azure_openai bedrock bedrock_converse cerebras dashscope deepinfra "
    "deepseek fireworks fireworks_ai gateway gemini github_copilot google-gla google-vertex "
    "google_genai google_vertexai groq hosted_vllm litellm litellm_proxy meta_llama mistral models "
    "moonshot nvidia_nim ollama ollama_chat openai openai-chat openai-responses openrouter "
    "projects publishers sambanova together together_ai vercel_ai_gateway vertex_ai zai".split()
)
# These also publish on the Hub, so they are gateways only as `owner:name`, or for hosted models.
_PUBLISHERS = {"google": "gemini", "google-cloud": "gemini", "mistralai": "", "moonshotai": ""}
_BEDROCK_VENDOR = re.compile(
    r"^(?:[a-z-]{2,6}\.)?(anthropic|deepseek|google|meta|mistral|moonshot(?:ai)?|openai|qwen|zai)\."
)
# Bedrock's version, Vertex's version or date, and OpenRouter's variant.
_SUFFIX = re.compile(
    r"(-v\d|(?<=b)-1)?:\d(:\w+)?$|(?<=\d)-v1$|(-v\d)?@.*|:(free|nitro|floor|beta|online|thinking|exacto)$"
)
# A file's format, quantisation and part, and all that follows.
_PACKAGING = re.compile(
    r"[-._](?:gguf|mlx|awq|gptq|bnb|ud|i?q\d\w*|b?f(?:p)?(?:8|16|32)|mxfp4|\d+bit|\d{5}-of)\b.*"
)


class Name(NamedTuple):
    model: str
    #: Whether Ollama serves it, whose window is a setting of the server.
    is_ollama: bool = False


def without_fine_tune(name: str) -> str:
    """A model's name without letter case, `openai/` or fine-tune affixes."""
    name = name.lower().removeprefix("openai/")
    return name.removeprefix("ft:").partition(":")[0] if "ft:" in name or ":ft-" in name else name


def looks_hosted(name: str) -> bool:
    """Whether the name is that of a closed model, which need not be looked up on the Hub."""
    return bool(
        re.match(r"(?i)([\w-]+\.)?((anthropic|google|models)[/.])?(claude|gemini)|x-?ai/", name)
    )


def of_local_model(name: str) -> str:
    """`hf.co/unsloth/Qwen3-8B-GGUF:Q4_K_M` and `Qwen_Qwen3-8B.Q4_K_M.gguf` are both `qwen3-8b`."""
    last = re.split(r"[/\\]", name.strip().lower().removeprefix("local:"))[-1]
    last = _PACKAGING.sub("", re.split("[:@]", last)[0]).replace(" ", "-")
    return re.sub(r"^[a-z-]+_(?=[a-z]{3})", "", last).replace("_", "-")


def normalised(name: str) -> Name | None:
    """`None` for what can only be a Hub id or a path."""
    name, gateway = name.strip().lower(), ""
    if found := re.fullmatch(r"([\w-]+)([/:])(.+)", name):
        owner, separator, rest = found.groups()
        hosted = _PUBLISHERS.get(owner)
        is_gateway = hosted is not None and (
            separator == ":" or (hosted and rest.startswith(hosted))
        )
        if owner in _GATEWAYS or owner == "arn" or is_gateway:
            # `mistral:7b` is Ollama's model, not a model of Mistral's API.
            if not (separator == ":" and re.match(r"v?\d|latest|instruct", rest)):
                gateway, name = owner, rest.rpartition("/")[2]
        elif separator == "/":
            return None
    if "/" in name:
        return None
    if vendor := _BEDROCK_VENDOR.match(name):
        name = "deepseek-" * (vendor[1] == "deepseek") + name[vendor.end() :]
    date = re.search(r"@(\d{8})$", name)
    if vendor or not re.fullmatch(r".*:\d", name):
        name = _SUFFIX.sub("", without_fine_tune(name)) + (f"-{date[1]}" if date else "")
    if name.startswith("claude"):
        name = re.sub(r"(?<=\d)\.(?=\d)", "-", name)
        # From 4 on, the tier comes before the version. Some hosts keep the old order.
        name = re.sub(r"^claude-([4-9](?:-\d)?)-(opus|sonnet|haiku)", r"claude-\2-\1", name)
    name = re.sub(r"^meta-(?=llama)", "", name)
    return Name(name, gateway.startswith("ollama") or ":" in name)
