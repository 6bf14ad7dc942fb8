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

    It takes OpenAI's, Anthropic's, Gemini's, Bedrock's, Ollama's and litellm's requests.
    `tokenizer` defaults to the request's model, which is never read as a path or downloaded.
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

    The budget defaults to the model's window, less the request's output limit and 3%.
    `context_window` gives this call another window. The other options are in `TrimOptions`.
    """
    from .._chat.trim_options import CheckedOptions
    from .fitter import Fitter

    checked = CheckedOptions.of(options, marks=True)
    return Fitter(max_input_tokens, context_window, tokenizer, checked).fit(request)
