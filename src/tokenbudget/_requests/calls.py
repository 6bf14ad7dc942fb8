"""Whole requests: the facade's two functions that need no tokenizer to be loaded first."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .._engines import sources
from .._errors import UnknownTokenizerError
from .._loading import get_tokenizer
from .._models import resolving as _names
from .._options import MAX_RUN_CHARS, SLOW_CALL_MS, check_options
from .._support import checks
from .._tokenizer import TextTokenizer, shared

if TYPE_CHECKING:
    from .._chat.envelope import Envelope
    from .._chat.formats.requests import Request
    from .._chat.sizes import RequestFit, RequestSize
    from .._chat.trimming.options import TrimOptions
    from .._models.limits import Limits

# With no budget given, this much of the window is held back for the error of estimates.
_HELD_BACK_PERCENT = 3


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
    return size_of(request, tokenizer)


def size_of(
    request: Mapping[str, Any],
    tokenizer: str | TextTokenizer | None,
    *,
    may_be_finished: bool = False,
) -> RequestSize:
    """If it `may_be_finished` and ends with the assistant, no prompt for a reply is charged."""
    envelope, messages, _ = _read(request, may_be_finished=may_be_finished)
    tok = tokenizer_for(envelope, tokenizer)
    return tok._chat.count(envelope, messages, _doubts(envelope, tok))


def _read(request: Mapping[str, Any], *, may_be_finished: bool) -> Request:
    from .._chat.formats.reading import survey
    from .._chat.formats.requests import read_request

    read = read_request(request)
    if may_be_finished and read.messages:
        read.envelope.expects_reply = survey(read.messages)[0][-1] != "assistant"
    return read


def fit_example(
    request: Mapping[str, Any], budget: int, tokenizer: TextTokenizer | None
) -> RequestFit:
    """A training example, whose target is never cut: its last answer, if it has one."""
    from .._chat.formats.reading import survey
    from .._chat.trimming.options import TrimOptions

    read = _read(request, may_be_finished=True)
    answers = [at for at, role in enumerate(survey(read.messages)[0]) if role == "assistant"]
    return fit_read(
        read, tokenizer_for(read.envelope, tokenizer), budget, TrimOptions(answers[-1:])
    )


def fit_request(
    request: Mapping[str, Any],
    max_input_tokens: int | None = None,
    *,
    tokenizer: str | TextTokenizer | None = None,
    pin: Iterable[int] | Callable[[Any], object] = (),
    keep_results: int | None = None,
    max_result_tokens: int | None = None,
    step_tokens: int | None = None,
    drop_thinking: bool = False,
    context_window: int | None = None,
    observations: Callable[[Any], object] | bool | None = None,
    shorten_calls: bool = False,
) -> RequestFit:
    """A copy of the request whose history fits, and that its API still accepts.

    >>> turns = [{"role": role, "content": "word " * 40} for role in ("user", "assistant", "user")]
    >>> fit_request({"model": "gpt-4o", "messages": turns}, 60).dropped
    (0, 1)

    The budget defaults to the model's window, less the request's output limit and 3%.
    `context_window` gives this call another window. The other options are as
    in `TextTokenizer.truncate_messages`.
    """
    from .._chat.formats.requests import read_request
    from .._chat.trimming.options import TrimOptions

    options = TrimOptions(
        pin,
        keep_results,
        max_result_tokens,
        step_tokens,
        drop_thinking,
        observations,
        shorten_calls,
    )
    budget = checks.optional_integer(max_input_tokens, "max_input_tokens")
    window = checks.optional_integer(context_window, "context_window", 1)
    read = read_request(request)
    tok = tokenizer_for(read.envelope, tokenizer)
    if budget is None:
        budget = default_budget(read.envelope, limits_for(read.envelope, tok, window), tok.name)
    return fit_read(read, tok, budget, options)


def fit_read(read: Request, tok: TextTokenizer, budget: int, options: TrimOptions) -> RequestFit:
    from .._chat.sizes import RequestFit

    envelope, raws, rebuild = read
    kept, size = tok._chat.trim(envelope, raws, budget, options, _doubts(envelope, tok))
    indexes = [message.index or 0 for message in kept]
    pairs = zip(indexes, kept, strict=True)
    return RequestFit(
        rebuild([message.raw for message in kept], indexes),
        size,
        budget,
        dropped=tuple(sorted({*range(len(raws))}.difference(indexes))),
        shortened=tuple(index for index, message in pairs if message.raw is not raws[index]),
    )


def tokenizer_for(envelope: Envelope, tokenizer: str | TextTokenizer | None) -> TextTokenizer:
    if isinstance(tokenizer, TextTokenizer):
        return tokenizer
    if not (tokenizer is None or isinstance(tokenizer, (str, os.PathLike))):
        raise checks.wrong_type("tokenizer", "a name or a TextTokenizer", tokenizer)
    if tokenizer is not None:
        return get_tokenizer(tokenizer)
    if envelope.model is None:
        raise ValueError("The request names no model, so pass tokenizer=, such as 'gpt-4o'.")
    if (found := _names.in_catalogue(envelope.model)) is None:
        near = _names.near_matches(envelope.model)
        raise UnknownTokenizerError(
            f"The request's model {envelope.model!r} is unknown.{near} "
            "Pass tokenizer= with the model, Hub id or path that it stands for."
        )
    return shared(*found, check_options(None, False, False, MAX_RUN_CHARS, SLOW_CALL_MS))


def _doubts(envelope: Envelope, tok: TextTokenizer) -> list[str]:
    found = _names.in_catalogue(envelope.model) if envelope.model else None
    if found and found[0].name != tok._source.name and sources.pretrained_of(tok._source) is None:
        return ["the tokenizer is not the model's"]
    return [] if tok.exact else ["the model's tokenizer is not published, so text is estimated"]


def limits_for(
    envelope: Envelope, tok: TextTokenizer, window: int | None, fallback: int | None = None
) -> Limits:
    """The call's window wins, then the request's own, then one that was assigned to `tok`.

    `fallback` is a framework's, for a model whose window nothing else gives.
    """
    from .._models import models

    model, limits = models.find(envelope.model or ""), tok._limits
    is_assigned = "context_window" in tok._assigned
    if model and model != tok._facts.model and model.limits.context_window and not is_assigned:
        limits = model.limits
    if window is None and envelope.context_window is not None:
        window = checks.integer(envelope.context_window, "num_ctx", 1)
    return limits._replace(context_window=window or limits.context_window or fallback)


def reserved_output(envelope: Envelope, limits: Limits) -> int:
    if envelope.output_tokens is not None:
        return checks.integer(envelope.output_tokens, "The request's output limit", 0)
    quarter = (limits.context_window or 0) // 4
    return min(limits.max_output_tokens or quarter, quarter)


def default_budget(envelope: Envelope, limits: Limits, name: str) -> int:
    budget = limits.input_budget(reserved_output(envelope, limits), envelope.model or name)
    return budget * (100 - _HELD_BACK_PERCENT) // 100
