"""The one request fitter, behind `fit_request`, the guard, the integrations and the commands."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from .._chat.formats import anthropic
from .._chat.formats.reading import survey
from .._chat.formats.requests import read_request
from .._chat.sizes import Explanation, RequestFit, RequestSize
from .._chat.trim_options import CheckedOptions
from .._chat.trimming.outcome import Trimmed, size_of
from .._engines import sources
from .._errors import BudgetError
from .._loading import get_tokenizer
from .._models import models, resolving
from .._models.limits import Limits
from .._options import MAX_RUN_CHARS, SLOW_CALL_MS, check_options
from .._support import checks
from .._tokenizer import TextTokenizer, shared

# With no budget given, this much of the window is held back. The accuracy benchmark shows that
# few requests are under-counted by more than 2%.
_HELD_BACK_PERCENT = 3
_LEAST_OUTPUT_TOKENS = 1024
# With no known window, only the options that apply to any history change it.
_ANY_SIZE = 1 << 40


class Budget(NamedTuple):
    """For input. If it comes from a window, it has the room that it leaves for output."""

    tokens: int | None
    output_room: int | None


class Fitter:
    """The checked options of `fit_request` or a guard."""

    def __init__(
        self,
        max_input_tokens: int | None,
        context_window: int | None,
        tokenizer: str | TextTokenizer | None,
        options: CheckedOptions,
    ) -> None:
        self.max_input_tokens = checks.optional_integer(max_input_tokens, "max_input_tokens")
        self.context_window = checks.optional_integer(context_window, "context_window", 1)
        self.tokenizer = _checked_tokenizer(tokenizer)
        self.options = options

    def fit(self, request: Mapping[str, Any]) -> RequestFit:
        fitting = Fitting(request, self.tokenizer).of_a_model()
        budgets = [Budget(self.max_input_tokens, None)]
        if self.max_input_tokens is None:
            limits = fitting.limits(self.context_window, None)
            budgets = fitting.default_budgets(limits, fitting.envelope.output_tokens)
        budget, trimmed = fitting.first_trim(budgets, self.options, lambda tokens: tokens)
        return fitting.result(trimmed, budget.tokens)


class Fitting:
    """One request, read, with the tokenizer that counts it."""

    def __init__(self, request: Mapping[str, Any], tokenizer: str | TextTokenizer | None) -> None:
        self.envelope, self.messages, self._rebuild = read_request(request)
        self.tok = tok = _tokenizer_for(self.envelope.model, _checked_tokenizer(tokenizer))
        model = models.find_served(self.envelope.model or "")
        source = tok._source
        is_own = sources.pretrained_of(source) or sources.gguf_of(source)
        if model and model.vocabulary != source.name and not is_own:
            self.envelope.caveats.insert(0, "the tokenizer is not the model's")
        elif not tok.exact:
            self.envelope.caveats.insert(
                0, "the model's own tokenizer is not at hand, so text is estimated"
            )

    def of_a_model(self) -> Fitting:
        """Outside a guard nothing corrects a guess, so a request must say what it is for."""
        if self.envelope.model is None and self.tok.name == models.UNKNOWN.name:
            raise ValueError("The request names no model, so pass tokenizer=, such as 'gpt-4o'.")
        return self

    def as_training_example(self) -> CheckedOptions:
        """One that ends with the assistant asks for no reply. The options pin its last answer."""
        roles = survey(self.messages)[0]
        self.envelope.expects_reply = roles[-1:] != ["assistant"]
        return CheckedOptions(pin=[at for at, role in enumerate(roles) if role == "assistant"][-1:])

    def size(self) -> RequestSize:
        return self.tok._chat.count(self.envelope, self.messages)

    def limits(self, window: int | None, fallback: int | None) -> Limits:
        """The call's `window` wins, then the request's own, then one assigned to the tokenizer."""
        tok, own_window = self.tok, self.envelope.context_window
        model, limits = models.find(self.envelope.model or ""), tok._limits
        is_assigned = "context_window" in tok._assigned or sources.gguf_of(tok._source)
        if model and model != tok._facts.model and model.limits.context_window and not is_assigned:
            limits = model.limits
        if window is None and own_window is not None:
            window = checks.integer(own_window, "num_ctx", 1)
        return limits._replace(context_window=window or limits.context_window or fallback)

    def default_budgets(self, limits: Limits, output_tokens: int | None) -> list[Budget]:
        """The usual budget first. If the room for output is a guess, it then shrinks by halves."""
        if output_tokens is None:
            quarter = (limits.context_window or 0) // 4
            rooms = [min(limits.max_output_tokens or quarter, quarter)]
            while rooms[-1] > _LEAST_OUTPUT_TOKENS:
                rooms.append(max(rooms[-1] // 2, _LEAST_OUTPUT_TOKENS))
        else:
            rooms = [checks.integer(output_tokens, "The request's output limit", 0)]
        name, percent = self.envelope.model or self.tok.name, 100 - _HELD_BACK_PERCENT
        return [Budget(limits.input_budget(room, name) * percent // 100, room) for room in rooms]

    def first_trim(
        self,
        budgets: Sequence[Budget],
        options: CheckedOptions,
        to_counted: Callable[[int | None], int | None],
    ) -> tuple[Budget, Trimmed]:
        """With the first budget in which nothing that must stay is cut, or else the last."""
        for budget in budgets[:-1]:
            with suppress(BudgetError):
                return budget, self.trim(to_counted(budget.tokens), options, has_more_room=True)
        self.envelope.output_room = budgets[-1].output_room
        return budgets[-1], self.trim(to_counted(budgets[-1].tokens), options)

    def trim(
        self, max_tokens: int | None, options: CheckedOptions, *, has_more_room: bool = False
    ) -> Trimmed:
        budget, chat = _ANY_SIZE if max_tokens is None else max_tokens, self.tok._chat
        return chat.trim(self.envelope, self.messages, budget, options, has_more_room=has_more_room)

    def result(
        self, trimmed: Trimmed, max_tokens: int | None, to_real: Callable[[int], int] = int
    ) -> RequestFit:
        """`to_real` corrects the size before the trim, as a guard corrects the size after it."""
        request = self._rebuild(trimmed.raws, [message.index for message in trimmed.messages])
        if trimmed.extended == len(self.messages) - 1:
            request = anthropic.with_breakpoint_before_last_message(request)
        trimmed.warn()
        size = size_of(trimmed.costs, trimmed.messages)

        @cache
        def explain() -> Explanation:
            return to_real(self.tok._chat.tokens(self.envelope, self.messages)), trimmed.reasons()

        return RequestFit(
            request, size, max_tokens, trimmed.dropped, (*trimmed.shortened,), explain
        )


def _checked_tokenizer(tokenizer: Any) -> Any:
    if not isinstance(tokenizer, (str, os.PathLike, TextTokenizer, type(None))):
        raise checks.wrong_type("tokenizer", "a name or a TextTokenizer", tokenizer)
    return tokenizer


def _tokenizer_for(model: str | None, given: str | TextTokenizer | None) -> TextTokenizer:
    """A model that nothing knows is counted on a stand-in vocabulary."""
    if given is not None:
        return given if isinstance(given, TextTokenizer) else get_tokenizer(given)
    found = resolving.in_catalogue(model, is_served=True) if model else None
    stand_in = sources.Named("bundled", models.UNKNOWN.vocabulary), models.UNKNOWN.name
    options = check_options(None, False, False, MAX_RUN_CHARS, SLOW_CALL_MS)
    return shared(*(found or stand_in), options)
