"""Tokenizers by name, each loaded once."""

from __future__ import annotations

import os

from ._errors import TokenizerLoadError
from ._models import resolving
from ._options import MAX_RUN_CHARS, SLOW_CALL_MS, EngineName, check_options
from ._tokenizer import TextTokenizer, shared

DEFAULT = "cl100k_base"


def get_tokenizer(
    name: str | os.PathLike[str] = DEFAULT,
    *,
    revision: str | None = None,
    engine: EngineName | None = None,
    add_special_tokens: bool = False,
    parse_special: bool = False,
    max_run_chars: int = MAX_RUN_CHARS,
    slow_call_ms: float | None = SLOW_CALL_MS,
) -> TextTokenizer:
    """The tokenizer of that name. The same name and options always give the same object.

    >>> get_tokenizer("gpt-4o").count("Hello, world!")
    4

    A string is tried as an encoding, an OpenAI model, a bundled vocabulary, an existing path,
    any other model and a Hub id, in that order. A `Path` is always local. `TextTokenizer` describes
    the options.
    """
    options = check_options(engine, add_special_tokens, parse_special, max_run_chars, slow_call_ms)
    source, model = resolving.resolve(name, revision)
    if source.kind in ("bundled", "claude") and add_special_tokens:
        raise ValueError(
            f"The built-in {source.name} doesn't say which tokens it adds around a text. "
            "For add_special_tokens, load the model by its Hub id."
        )
    try:
        return shared(source, model, options)
    except TokenizerLoadError as error:
        if source.kind == "pretrained" and (hosted := resolving.in_catalogue(source.name)):
            return shared(*hosted, options)
        if typo := resolving.as_typo(source, error):
            raise typo from error
        raise


async def aget_tokenizer(
    name: str | os.PathLike[str] = DEFAULT,
    *,
    revision: str | None = None,
    engine: EngineName | None = None,
    add_special_tokens: bool = False,
    parse_special: bool = False,
    max_run_chars: int = MAX_RUN_CHARS,
    slow_call_ms: float | None = SLOW_CALL_MS,
) -> TextTokenizer:
    """`get_tokenizer` in a thread, so that the event loop runs on while it loads."""
    import asyncio

    return await asyncio.to_thread(
        get_tokenizer,
        name,
        revision=revision,
        engine=engine,
        add_special_tokens=add_special_tokens,
        parse_special=parse_special,
        max_run_chars=max_run_chars,
        slow_call_ms=slow_call_ms,
    )
