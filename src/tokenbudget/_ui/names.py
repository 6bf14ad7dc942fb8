"""The tokenizers that the page offers, and loading those that a person types."""

from __future__ import annotations

import re
from concurrent.futures import ThreadPoolExecutor

from .._errors import TokenBudgetError, UnknownTokenizerError
from .._loading import get_tokenizer
from .._models.resolving import near_matches
from .._support.forks import within
from .._tokenizer import TextTokenizer
from ..compare._comparison import OFFLINE

_MODELS = (
    "gpt-5", "gpt-4", "gpt-4o", "gpt-oss-20b", "claude-opus-5", "claude-sonnet-4-5",
    "claude-haiku-4-5", "gemini-2.5-pro", "gemini-2.5-flash", "deepseek-chat",
)  # fmt: skip
OFFERED = (*OFFLINE[:2], *_MODELS, *OFFLINE[2:])

WAIT_SECONDS = 20
_HUB_URL = re.compile(
    r"(?i)(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/"
    r"([\w.-]+(?:/(?!(?:tree|blob|resolve|raw|commits?|discussions)(?:/|$))[\w.-]+)?)"
)


def cleaned(typed: str | None) -> str:
    """A name without the spaces or quotes around it, or the Hub id in a pasted address."""
    name = (typed or "").strip().strip("\"'`")
    return found[1] if (found := _HUB_URL.match(name)) else name


def load(name: str) -> TextTokenizer:
    """Raises `ValueError` in words for the page. A download that is too slow goes on behind it."""
    if not name:
        raise ValueError("Choose a tokenizer, or type its name.")
    try:
        return within(WAIT_SECONDS, lambda: get_tokenizer(name, slow_call_ms=None))
    except TimeoutError:
        raise ValueError(f"{name} is still loading. Try again in a moment.") from None
    except TokenBudgetError as error:
        raise ValueError(_reason(name, error)) from error


def problems_with(chosen: list[str]) -> dict[str, ValueError]:
    """Loads them side by side, so that several which hang cost one wait."""
    with ThreadPoolExecutor(len(chosen)) as threads:
        errors = {name: threads.submit(load, name) for name in chosen}
    return {
        name: error
        for name, done in errors.items()
        if isinstance(error := done.exception(), ValueError)
    }


def _reason(name: str, error: TokenBudgetError) -> str:
    if "Cannot download" in str(error):
        where = f"{name} is not built in, and can't be fetched from the Hugging Face Hub"
        where += f": {error.__cause__}." if isinstance(error.__cause__, ConnectionError) else "."
    elif isinstance(error, UnknownTokenizerError):
        where = f"No model, public Hub repository or file is called {name}."
    else:
        return str(error)
    return where + near_matches(name)
