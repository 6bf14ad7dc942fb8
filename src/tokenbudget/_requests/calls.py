"""`count_request` and `fit_request`. They import the rest when they are first called."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .._chat.sizes import RequestFit, RequestSize
    from .._chat.trim_options import TrimOptions
    from .._tokenizer import TextTokenizer


def count_request(
    request: Mapping[str, Any], *, tokenizer: str | TextTokenizer | None = None
) -> RequestSize:
    """The input tokens of an SDK call's keyword arguments, or of a JSON body.

    >>> messages = [{"role": "user", "content": "hello"}]
    >>> size = count_request({"model": "gpt-4o", "messages": messages})
    >>> size.tokens, size.exact
    (8, True)

    Args:
        request: For OpenAI, Anthropic, Gemini, Bedrock, Ollama or litellm. It is never changed.
        tokenizer: A name or a `TextTokenizer`. The default is the request's model, which is never
            read as a path or downloaded. An unknown one is estimated.
    Returns: A `RequestSize`, with `tokens`, and the `caveats` of an estimate.
    Raises: `MalformedMessageError` for a message that can't be read, and `ValueError` for a request
        of no known shape or model.
    """
    from .fitter import Fitting

    return Fitting(request, tokenizer).of_a_model().size()


def fit_request(
    request: Mapping[str, Any],
    max_input_tokens: int | None = None,
    *,
    tokenizer: str | TextTokenizer | None = None,
    context_window: int | None = None,
    **options: Unpack[TrimOptions],
) -> RequestFit:
    """A copy of the request whose history fits, and that its API still accepts.

    >>> turns = [{"role": role, "content": "word " * 20} for role in ["user", "assistant"] * 2]
    >>> fit_request({"model": "gpt-4o", "messages": turns}, 60).dropped
    (0, 1)

    Args:
        request: For OpenAI, Anthropic, Gemini, Bedrock, Ollama or litellm. It is never changed.
        tokenizer: A name or a `TextTokenizer`. The default is the request's model, which is never
            read as a path or downloaded. An unknown one is estimated.
        max_input_tokens: The default is the window, less the request's output limit and 3%.
        context_window: The window, if it isn't the model's usual one.
        options: Such as `pin` and `keep_results`. `help(TrimOptions)` describes each.
    Returns: A `RequestFit`, whose `request` is ready to send.
    Raises: `BudgetError` if what must stay can't fit, `MalformedMessageError` for a message that
        can't be read, and `ValueError` with neither a budget nor a known window.
    """
    from .._chat.trim_options import CheckedOptions
    from .fitter import Fitter

    checked = CheckedOptions.of(options, marks=True)
    return Fitter(max_input_tokens, context_window, tokenizer, checked).fit(request)
