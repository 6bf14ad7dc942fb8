"""One call through a guard: each attempt's request, and what is learned from each answer."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from .._chat.envelope import HOSTED_TOOLS, STORED_CONTEXT
from .._chat.formats.reading import opening_of
from .._chat.formats.requests import Request, read_request, with_output_limit
from .._chat.sizes import RequestFit, RequestSize
from .._errors import BudgetError
from .._models import models
from .._support.cache import key_of
from . import calls as _requests
from . import summaries
from .learning import Conversation, Correction, Knowledge
from .overflows import Overflow
from .summaries import Summariser, Wanted

if TYPE_CHECKING:
    from .guard import Settings

_NO_LIMIT = 1 << 40
# The cut moves in steps of this share of the budget. With exactly a quarter, a small window would
# lose its cache at every fifth turn.
_STEP_SHARE = 0.3
# What is kept of a request after an overflow whose numbers don't say how much to cut.
_SHRINK = 0.72
_SUMMARY_SHARE, _MOST_SUMMARY_TOKENS = 0.125, 4000
_PROVIDER_ADDS = re.compile(f"{HOSTED_TOOLS}|{STORED_CONTEXT}|not in the request|may compact")
_CORRECTED = "the size is corrected by what the provider has reported"

_logger = logging.getLogger("tokenbudget")


class _Draft(NamedTuple):
    """An attempt that may still lack its summary. Its size is as we count it."""

    fit: RequestFit
    #: The budget in the provider's tokens.
    budget: int | None
    output_tokens: int | None
    summariser: Summariser | None = None
    summary_tokens: int = 0


class Exchange:
    """Call `plan`, then `request` with any summary that it wants, and then report what came back.

    `window` is one that a framework knows, for a model whose own the catalogue doesn't.
    """

    def __init__(
        self,
        settings: Settings,
        request: Mapping[str, Any],
        endpoint: str = "",
        window: int | None = None,
    ) -> None:
        self._settings = settings
        self._read = read = read_request(request)
        envelope = read.envelope
        is_unknown = settings.tokenizer is None and not models.find(envelope.model or "")
        self._tok = (
            settings.stand_in()
            if is_unknown
            else _requests.tokenizer_for(envelope, settings.tokenizer)
        )
        self._limits = _requests.limits_for(envelope, self._tok, settings.context_window, window)
        name = envelope.model or self._tok.name
        self._knowledge = settings.models.keep((endpoint, name), Knowledge(name))
        self._conversation = self._knowledge.conversations.keep(_identity(read), Conversation())
        self._retries_left = settings.retries
        self._correction = Correction()
        self._draft: _Draft
        #: The size and the output limit of the last request that was sent.
        self._sent: tuple[RequestSize, int | None] | None = None

    def plan(self) -> Wanted | None:
        self._correction = self._knowledge.correction(self._conversation)
        draft, wanted = self._drafted()
        if self._sent:
            size, output_tokens = self._sent
            is_no_smaller = draft.fit.size.tokens + draft.summary_tokens >= size.tokens
            if is_no_smaller and draft.output_tokens == output_tokens:
                self._knowledge.lower_ceiling(int(size.tokens * _SHRINK))
                draft, wanted = self._drafted()
        self._draft = draft
        return wanted

    def _drafted(self) -> tuple[_Draft, Wanted | None]:
        read, real, output_tokens = self._read, *self._real_budget()
        budget = (
            _NO_LIMIT if real is None else self._conversation.steady_budget(real, self._correction)
        )
        budget = min(budget, self._knowledge.refusals.ceiling or budget)
        draft = _Draft(self._fitted(budget), real, output_tokens)
        if not (draft.fit.dropped and self._settings.summarises()):
            return draft, None
        max_tokens = min(int(budget * _SUMMARY_SHARE), _MOST_SUMMARY_TOKENS)
        reserved = max_tokens + summaries.FRAME_TOKENS
        try:
            fit = self._fitted(budget - reserved)
        except BudgetError:
            return draft, None
        summariser = Summariser(self._settings.summaries, read, fit.dropped or draft.fit.dropped)
        wanted = summariser.wanted(self._tok, max(budget - 2 * reserved, 1), max_tokens)
        return _Draft(fit, real, output_tokens, summariser, reserved), wanted

    def _real_budget(self) -> tuple[int | None, int | None]:
        """The budget for input, and the output limit if it must be lowered."""
        envelope, limits, learned = self._read.envelope, self._limits, self._knowledge.refusals
        given = self._settings.max_input_tokens
        if learned.window:
            is_given = self._settings.context_window and limits.context_window
            window = min(learned.window, limits.context_window or 0) if is_given else learned.window
            limits = limits._replace(context_window=window, max_input_tokens=None)
        if limits.context_window is None:
            return given, None
        window, lowered = limits.context_window, None
        output_tokens = envelope.output_tokens or learned.output_tokens
        if output_tokens and window - output_tokens < window / 4 and not limits.is_input_only:
            output_tokens = lowered = window // 2
        budget = _requests.default_budget(
            replace(envelope, output_tokens=output_tokens), limits, ""
        )
        if given is not None:
            budget = min(given, budget) if learned.window else given
        return budget, lowered

    def _fitted(self, budget: int) -> RequestFit:
        options = self._settings.options_for(len(self._read.messages))
        if self._settings.chooses_steps and budget != _NO_LIMIT:
            options = replace(options, step_tokens=max(int(budget * _STEP_SHARE), 1))
        return _requests.fit_read(self._read, self._tok, max(budget, 0), options)

    def request(self, summary: object = None) -> dict[str, Any]:
        fit, budget, output_tokens, summariser, reserved = self._draft
        if summariser:
            most = reserved - summaries.FRAME_TOKENS
            answer = self._tok.truncate(summary, most) if isinstance(summary, str) else None
            fit = self._with_summary(fit, self._tok.truncate(summariser.text(answer), most))
        if output_tokens is not None:
            fit = replace(fit, request=with_output_limit(fit.request, output_tokens))
            _logger.warning(
                "The output limit left too little of the window, so it is now %d.", output_tokens
            )
        self._sent = fit.size, output_tokens
        size = _corrected(fit.size, self._correction)
        if fit.dropped or fit.shortened:
            counts = len(fit.dropped), len(fit.shortened), size.tokens
            _logger.info("Dropped %d messages and shortened %d, which leaves %d tokens.", *counts)
        if on_fit := self._settings.on_fit:
            limit = self._correction.to_real(fit.max_input_tokens) if budget is None else budget
            on_fit(replace(fit, size=size, max_input_tokens=limit))
        return fit.request

    def _with_summary(self, fit: RequestFit, summary: str) -> RequestFit:
        if not (summary.strip() and fit.dropped):
            return fit
        _, kept, rebuild = read_request(fit.request)
        position = fit.dropped[-1] + 1 - len(fit.dropped)
        added = summaries.placed(kept, position, summary)
        indexes = [*range(position), *[None] * len(added), *range(position, len(kept))]
        request = rebuild([*kept[:position], *added, *kept[position:]], indexes)
        return replace(fit, request=request, size=_requests.size_of(request, self._tok))

    def answered(self, input_tokens: int | None) -> None:
        if input_tokens is not None and self._sent:
            size = self._sent[0]
            if not any(map(_PROVIDER_ADDS.search, size.caveats)):
                self._knowledge.hear_report(self._conversation, size.tokens, input_tokens)

    def refused(self, overflow: Overflow | None, *, is_final: bool = False) -> bool:
        """Says whether to send again. An overflow inside a stream that has begun `is_final`."""
        if overflow is None or self._sent is None:
            return False
        size, output_tokens = self._sent
        had_output_limit = output_tokens or self._read.envelope.output_tokens
        self._knowledge.hear_refusal(
            replace(overflow, output_tokens=None) if had_output_limit else overflow
        )
        self.answered(overflow.input_tokens)
        self._retries_left -= 1
        if is_final or self._retries_left < 0:
            # The next call starts afresh, so what this one would have done must be remembered.
            budget, lowered = self._real_budget()
            correction = self._knowledge.correction(self._conversation)
            if lowered == output_tokens and (
                budget is None or correction.to_real(size.tokens) <= budget
            ):
                self._knowledge.lower_ceiling(int(size.tokens * _SHRINK))
            return False
        return True


def _identity(read: Request) -> int:
    """Tells conversations apart well enough to choose whose last report is the nearest."""
    openings = (opening_of(raw) for raw in read.messages[:2])
    return hash((len(read.envelope.tools), *map(key_of, openings)))


def _corrected(size: RequestSize, correction: Correction) -> RequestSize:
    added = correction.to_real(size.tokens) - size.tokens
    if not added:
        return size
    caveats = (*size.caveats, _CORRECTED)
    return replace(size, tokens=size.tokens + added, other=size.other + added, caveats=caveats)
