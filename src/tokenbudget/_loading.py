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

    Args:
        name: An encoding, an OpenAI model, a bundled vocabulary, the path of a tokenizer.json, a
            folder or a GGUF file, any other model, or a Hub id, tried in that order. A `Path` is
            always local.
        revision: A branch, tag or commit on the Hub.
        engine: "reference" uses only tiktoken or Hugging Face, with no accelerator.
        add_special_tokens: Counts and budgets include BOS, CLS, SEP and the like.
        parse_special: A special token spelled in a text is one control token, not plain text.
        max_run_chars: The longest stretch of text with no place to divide it.
        slow_call_ms: A slower call logs a warning. `None` never does.
    Returns: A `TextTokenizer`.
    Raises: `UnknownTokenizerError` if nothing has that name, `MissingExtraError` if it needs the
        `hf` extra, and `TokenizerLoadError` if it can't be read or downloaded.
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
    """`get_tokenizer` in a thread, so that the event loop runs on while it loads.

    >>> import asyncio
    >>> asyncio.run(aget_tokenizer("gpt-4o")).count("Hello")
    1

    Args:
        name, revision, engine, add_special_tokens, parse_special, max_run_chars, slow_call_ms: As
            in `get_tokenizer`.
    Returns: The same `TextTokenizer`.
    Raises: `TokenizerLoadError` if it is unknown, or can't be read or downloaded.
    """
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
