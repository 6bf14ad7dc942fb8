"""The families of models, and which tokenizer each of their versions has."""

from __future__ import annotations

from typing import NamedTuple

Version = tuple[int, int]


class Generation(NamedTuple):
    """`is_published` says that the maker publishes this tokenizer for these models."""

    since: Version
    vocabulary: str
    is_published: bool = True


class Family(NamedTuple):
    """`pattern` matches the start of a name, and may capture a major and a minor version.

    A name with no version is of the `default` one. A generation with no vocabulary is refused.
    `maker` chooses the rules for requests. `newest` is the latest version that is known.
    """

    pattern: str
    maker: str
    generations: tuple[Generation, ...]
    default: Version = (0, 0)
    newest: Version = (0, 0)


def _only(vocabulary: str, *, is_published: bool = True) -> tuple[Generation, ...]:
    return (Generation((0, 0), vocabulary, is_published),)


_VERSION = r"(\d\d?)(?:[.p](\d\d?))?"
_CLAUDE_VERSION = r"(\d\d?)(?:-(\d\d?)(?!\d))?"
_CLAUDE = (
    Generation((1, 0), "claude-3.0", False),
    Generation((4, 7), "claude-4.7", False),
    Generation((4, 8), "claude-4.8", False),
)
# Google's own local tokenizer is Gemma 3's up to Gemini 3, and Gemma 4's from 3.1 on.
_GEMINI = (
    Generation((1, 0), "gemma2"),
    Generation((2, 0), "gemma3"),
    Generation((3, 1), "gemma3", False),
)
_GPT = (
    Generation((3, 5), "cl100k_base"),
    Generation((4, 1), "o200k_base"),
    Generation((6, 0), "o200k_base", False),  # tiktoken doesn't list these.
)

#: For a model whose vocabulary we lack. It is a small one, so that counts err high.
STAND_IN = "mistral_v2"

#: The first whose pattern matches applies.
FAMILIES = (
    Family(r"gpt-oss(?:-safeguard)?", "harmony", _only("o200k_harmony")),
    Family(r"(?:chat)?gpt-4o|gpt-audio|gpt-realtime", "openai", _only("o200k_base"), (4, 1)),
    Family(r"computer-use", "openai", _only("o200k_base"), (4, 1)),
    Family(r"gpt-35", "openai", _GPT, (3, 5)),
    Family(rf"gpt-{_VERSION}", "openai", _GPT, newest=(6, 3)),
    Family(r"(?:gpt-)?daybreak|gpt-rosalind|chat-latest", "openai", _GPT, (6, 0)),
    Family(r"o1", "openai", _only("o200k_base"), (4, 9)),
    Family(r"o[34]|codex-mini", "openai", _only("o200k_base"), (5, 0)),
    Family(
        r"text-embedding-(?:3-small|3-large|ada-002)|davinci-002|babbage-002",
        "openai",
        _only("cl100k_base"),
    ),
    Family(rf"claude-(?:[a-z]+-|v)?{_CLAUDE_VERSION}", "claude", _CLAUDE, newest=(5, 6)),
    Family(r"claude-(?:opus|sonnet|haiku|fable|mythos)", "claude", _CLAUDE, (5, 0)),
    Family(rf"gemini-{_VERSION}", "gemini", _GEMINI, newest=(4, 0)),
    Family(r"gemini(?=-[a-z])", "gemini", _GEMINI, (3, 5)),
    Family(r"code-?llama", "llama2", _only("codellama")),
    Family(
        r"llama-?v?(\d)(?:[.p-](\d)(?![\db]))?",
        "llama",
        (Generation((2, 0), "llama2"), Generation((3, 0), "llama3"), Generation((4, 0), "")),
        newest=(4, 0),
    ),
    Family(r"deepseek-r1-distill-llama", "deepseek", _only("llama3")),
    Family(r"deepseek-r1-distill-qwen", "deepseek", _only("qwen3")),
    # Under these tags, Ollama serves models distilled onto Qwen or Llama.
    Family(
        r"deepseek-r1(?=:\d\d?(?:\.\d)?b|:latest)", "deepseek", _only("qwen3", is_published=False)
    ),
    Family(r"deepseek-(?:chat|reasoner|r1)", "deepseek", _only("deepseek_v3"), (3, 0)),
    Family(
        rf"deepseek(?:[-_]v{_VERSION}|-flash)",
        "deepseek",
        (Generation((3, 0), "deepseek_v3"), Generation((4, 0), "deepseek_v3", False)),
        (4, 1),
        (4, 1),
    ),
    Family(r"qwq|qwen-(?:plus|max|turbo|flash|coder)", "qwen", _only("qwen3"), (3, 0)),
    Family(
        rf"qwen-?{_VERSION}",
        "qwen",
        (Generation((1, 5), "qwen3"), Generation((3, 5), "qwen3", False)),
        newest=(4, 0),
    ),
    Family(
        r"gemma-?(\d)(?![\db])n?",
        "gemma",
        (
            Generation((2, 0), "gemma2"),
            Generation((3, 0), "gemma3"),
            Generation((4, 0), "gemma3", False),
        ),
        newest=(4, 0),
    ),
    Family(
        r"mistral_v1|(?:open-)?mixtral-8x7b|mistral-7b(?=.*v0\.[12])",
        "mistral",
        _only("mistral_v1"),
    ),
    Family(r"mistral_v3|(?:open-)?mistral-nemo", "mistral", _only("mistral_v3")),
    Family(
        r"mistral_v2|mistral(?=$|:)|(?:open-)?(?:mistral-7b|mixtral)|mistral-(?:large|small)-24(?:0|11)\d?",
        "mistral",
        _only("mistral_v2", is_published=False),
    ),
    Family(
        r"mistral-(?:tiny|small|medium|large)[\d.]*|(?:minis|magis|devs|pix|codes)tral",
        "mistral",
        _only("mistral_v3", is_published=False),
    ),
    Family(
        rf"glm-?{_VERSION}v?",
        "glm",
        (Generation((4, 0), "glm4"), Generation((5, 0), "glm4", False)),
        newest=(5, 4),
    ),
    Family(
        rf"kimi[-_]k{_VERSION}",
        "kimi",
        (Generation((2, 0), "kimi_k2"), Generation((3, 0), "kimi_k2", False)),
        newest=(3, 1),
    ),
    Family(r"phi-?4-(?:mini|multimodal)", "phi", _only("o200k_base")),
    Family(
        rf"phi-?{_VERSION}",
        "phi",
        (Generation((3, 0), "llama2", False), Generation((4, 0), "phi4")),
        newest=(4, 0),
    ),
)

#: What may follow the start of a known version's name, beside numbers, dates and sizes. Anything
#: else is taken for a typo.
VARIANTS = frozenset(
    """air airx api argon astra audio banana base blue carbon chat cloud code coder codex computer
    customtools cyber deep discovery er exp fable flash fp generation haiku healthcare helium hf
    highspeed hydrogen image instant instruct it latest law lite live luna max medium mini moe
    mythos nano native neon next omni opus plus preview pro qat realtime reasoning red research
    robotics rosalind search small sol sonnet speciale terminus terra text thinking transcribe tts
    turbo ultra use versatile vision vl x""".split()
)
