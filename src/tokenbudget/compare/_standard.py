"""The text and the tokenizers that a comparison uses when it is given none."""

from importlib.resources import files

OFFLINE = (
    "cl100k_base", "o200k_base", "llama3", "qwen3", "deepseek_v3",
    "mistral_v3", "gemma3", "glm4", "kimi_k2", "llama2",
)  # fmt: skip


def standard_sample() -> str:
    return (files(__package__) / "sample.txt").read_text(encoding="utf-8")
