"""One call through a guard: each attempt's request, and what is learned from each answer."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from .._chat.formats import anthropic
from .._chat.formats.reading import opening_of, read_message, survey
from .._chat.formats.requests import with_output_limit
from .._chat.sizes import RequestFit, RequestSize
from .._chat.transcripts import spoken
from .._errors import BudgetError
from .._models.models import binds_thinking
from .._support.cache import Cache
from . import summaries
from .fitter import Budget, Fitter, Fitting
from .learning import Conversation, Correction, ModelKnowledge, Report, Window
from .overflows import Overflow, overflow_in
from .provider_errors import ProviderError, quotes
from .summaries import Store, Summary

# What is kept of a request after an overflow whose numbers don't say how much to cut.
_SHRINK = 0.72
_SUMMARY_SHARE, _MOST_SUMMARY_TOKENS = 0.125, 4000
_MODELS = 256
# A provider's count may be this many times ours. A limit further off than that wasn't reached.
_MOST_UNDERCOUNT = 4
# A prompt that Ollama reports to be this close to its window was cut to fit.
_CUT_WITHIN_TOKENS = 8
_CORRECTED = "the size is corrected by what the provider has reported"

_logger = logging.getLogger("tokenbudget")
#: A request that `summarize` itself makes is fitted, but never summarised.
is_summarising = ContextVar("tokenbudget_is_summarising", default=False)


@dataclass
class GuardState:
    """A guard's checked arguments, and all that it has learned."""

    fitter: Fitter
    retries: int
    summarize: Any
    on_fit: Any
    store: Store
    models: Cache[ModelKnowledge] = field(default_factory=lambda: Cache(_MODELS))


class Exchange:
    """Call `plan`, bring its `summary` up to date if it has one, and send its `fit`. Then call
    `succeeded`, or `should_retry`, which plans the next attempt.

    `server` is a name from `servers`. `window` is used only if the model's window is unknown.
    `sets_headers` says that
    the request goes to Anthropic's API through our own client code.
    """

    def __init__(
        self,
        state: GuardState,
        request: Mapping[str, Any],
        server: str = "",
        window: int | None = None,
        *,
        sets_headers: bool = False,
    ) -> None:
        self.state = state
        self._original = request
        self.fitting = fitting = Fitting(request, state.fitter.tokenizer)
        envelope, name = fitting.envelope, fitting.envelope.model or fitting.tok.name
        self._limits = fitting.limits(state.fitter.context_window, window)
        self._knowledge = state.models.setdefault(
            (server, name, envelope.context_window), ModelKnowledge(name)
        )
        self._conversation = self._knowledge.conversations.setdefault(
            _identity(fitting), Conversation()
        )
        self._correction = self._knowledge.correction(self._conversation)
        self._options = state.fitter.options.for_history_of(len(fitting.messages))
        if sets_headers and anthropic.can_drop_blocks(request):
            self._options = replace(self._options, provider_drops_thinking=True)
        self._retries_left = state.retries
        #: What holds for this conversation alone.
        self._own = self._own_window()
        #: A limit on counted tokens that this call has yet to prove, and the size that was refused.
        self._ceiling, self._refused_tokens = self._own.ceiling, 0
        #: Whether a user may have written an error's words. Other conversations then learn nothing.
        self._is_in_doubt = False
        #: The size that an overflow gave for a refused attempt.
        self._refusal: Report | None = None
        self.summary: Summary | None = None

    def _own_window(self) -> Window:
        """The limits learned when this very history was refused. Others that open alike don't get
        them."""
        length, fingerprint, window = self._conversation.refused or (0, 0, Window())
        is_same = length and _fingerprint(self.fitting, length) == fingerprint
        return window.unless_stale() if is_same else Window()

    @property
    def may_ask_for_window(self) -> bool:
        return not (self._knowledge.window.was_asked or self.fitting.envelope.context_window)

    def take_window(self, tokens: int | None) -> None:
        """What the server answered when it was asked."""
        self._knowledge.learn(tokens=tokens, was_asked=True)

    def was_cut(self, input_tokens: int | None) -> bool:
        """For Ollama, which cuts a prompt or an answer silently when both don't fit its window."""
        if not (window := self._knowledge.window.tokens):
            return False
        output = self._lowered_output or self.fitting.envelope.output_tokens or 0
        is_over = self._correction.to_real(self._sent_tokens) + output > window
        return is_over or (input_tokens or 0) > window - _CUT_WITHIN_TOKENS

    def plan(self) -> None:
        budgets, self._lowered_output = self.real_budgets()
        options = self._options
        chosen, self._trimmed = self.fitting.first_trim(budgets, options, self._to_counted)
        self._budget = chosen.tokens
        self._counted_budget = budget = self._to_counted(chosen.tokens)
        self.summary = None
        if not (budget and self._trimmed.dropped and self.state.summarize) or is_summarising.get():
            return
        max_tokens = min(int(budget * _SUMMARY_SHARE), _MOST_SUMMARY_TOKENS)
        room = budget - max_tokens - summaries.FRAME_TOKENS
        try:
            self._with_room = self.fitting.trim(max(room, 0), replace(options, marks=False))
        except BudgetError:
            return
        if self._with_room.dropped:
            tok, store = self.fitting.tok, self.state.store
            self.summary = Summary(store, self._with_room, tok, 2 * room - budget, max_tokens)

    def _to_counted(self, real: int | None) -> int | None:
        """A budget in our own tokens, within any ceiling that a refusal has set."""
        steady = real and self._conversation.steady_budget(real, self._correction)
        limits = (steady, self._ceiling, self._knowledge.window.ceiling)
        return min((each for each in limits if each is not None), default=None)

    def real_budgets(self) -> tuple[list[Budget], int | None]:
        """The budgets for input to try in turn, and the output limit if it must be lowered."""
        limits, learned = self._limits, self._own if self._own.tokens else self._knowledge.window
        given, given_window = self.state.fitter.max_input_tokens, self.state.fitter.context_window
        if learned.tokens:
            window = min(learned.tokens, given_window or learned.tokens)
            limits = limits._replace(context_window=window, max_input_tokens=None)
        if limits.context_window is None:
            return [Budget(given, None)], None
        window, lowered = limits.context_window, None
        output_tokens = self.fitting.envelope.output_tokens or learned.output_tokens
        if output_tokens and window - output_tokens < window / 4 and not limits.is_input_only:
            output_tokens = lowered = window // 2
        if given is not None and not learned.tokens:
            return [Budget(given, None)], lowered
        budgets = self.fitting.default_budgets(limits, output_tokens)
        if given is not None:
            budgets = [each._replace(tokens=min(each.tokens or 0, given)) for each in budgets]
        return budgets, lowered

    def fit(self) -> RequestFit:
        if self.summary and (text := self.summary.text):
            self._trimmed = self._with_room.with_text_in_gap(text)
        budget = self._budget
        if self._counted_budget is not None and (self._ceiling or budget is None):
            budget = self._correction.to_real(self._counted_budget)
        fit = self.fitting.result(self._trimmed, budget, self._correction.to_real)
        self._sent_tokens = fit.size.tokens
        request, size = fit.request, _corrected(fit.size, self._correction)
        if self._lowered_output is not None:
            request = with_output_limit(request, self.fitting.envelope, self._lowered_output)
            message = "The output limit left too little of the window, so it is now %d."
            _logger.warning(message, self._lowered_output)
        if self._asks_to_drop_blocks:
            request = anthropic.with_drop_block(request)
        if fit.dropped or fit.shortened:
            counts = len(fit.dropped), len(fit.shortened), size.tokens
            _logger.info("Dropped %d messages and shortened %d, which leaves %d tokens.", *counts)
        return replace(fit, request=request, size=size)

    @property
    def _has_thinking(self) -> bool:
        return any(message.thoughts for message in self._trimmed.messages)

    @property
    def _asks_to_drop_blocks(self) -> bool:
        trimmed = self._trimmed
        may_ask = (
            self._options.provider_drops_thinking and not self.fitting.envelope.has_block_binding
        )
        is_changed = bool(trimmed.dropped or trimmed.shortened)
        return may_ask and is_changed and binds_thinking(trimmed.costs.model) and self._has_thinking

    def succeeded(self, input_tokens: int | None) -> None:
        knowledge, hidden = self._knowledge, self._trimmed.hidden
        if self._ceiling and self._refused_tokens:
            self._keep_own(ceiling=self._ceiling)
            # With a named window, it is only this request's count that was wrong.
            is_news = not knowledge.window.tokens and self._refused_tokens > knowledge.most_accepted
            if is_news and not (hidden or self._is_in_doubt or self._own.tokens):
                knowledge.learn(ceiling=self._ceiling)
        # With no report, half of our count is the least that the provider's can be.
        knowledge.accept(self._sent_tokens, input_tokens or self._sent_tokens // 2)
        # A stream may report no usage, and without the refusal's count every turn would overflow.
        refusal = None if self._is_in_doubt else self._refusal
        report = refusal if input_tokens is None else Report(self._sent_tokens, input_tokens)
        if report and not hidden and not self._asks_to_drop_blocks:
            is_known = knowledge.window.was_asked and knowledge.window.tokens
            may_be_cut = not (self._has_thinking or is_known)
            knowledge.add_report(self._conversation, report, may_be_cut=may_be_cut)

    def should_retry(self, error: ProviderError) -> bool:
        """Whether to send again after this error. If so, the next attempt has been planned."""
        if (
            error.is_stale_thinking
            and self._has_thinking
            and not self.fitting.envelope.has_block_binding
        ):
            self._options = replace(self._options, drop_thinking=True)
            overflow = None
        elif (overflow := self._learn_from(error)) is None:
            return False
        if not self._retries_left:
            return False
        self._retries_left -= 1
        sent = self._sent_tokens, self._lowered_output
        try:
            self.plan()
            if overflow and self._is_no_smaller(*sent):
                self._shrink()
                self.plan()
        except BudgetError:
            return False
        return True

    def failed_midway(self, error: ProviderError) -> None:
        """A stream that has begun can't be sent again, so this history is smaller next time."""
        if (overflow := self._learn_from(error)) and not overflow.limit:
            self._shrink()
            self._keep_own(ceiling=self._ceiling)

    def _learn_from(self, error: ProviderError) -> Overflow | None:
        """The overflow, if trimming can cure it. The window that it names is learned."""
        overflow, hidden = overflow_in(error), self._trimmed.hidden
        if overflow is None or any(each.has_no_bound for each in hidden):
            return None
        asked = self._lowered_output or self.fitting.envelope.output_tokens
        reserved = None if asked or not overflow.limit else overflow.output_tokens
        is_quoted, limit = quotes(error, self._original), overflow.limit
        most = _MOST_UNDERCOUNT * self._sent_tokens + (asked or (0 if is_quoted else reserved) or 0)
        if limit and most < limit and not hidden:  # A limit that wasn't reached is no limit.
            self._is_in_doubt = True
            return None if is_quoted else Overflow(None, None, None)
        self._is_in_doubt |= is_quoted
        if limit and (self._is_in_doubt or self._knowledge.has_accepted_more_than(limit)):
            self._keep_own(tokens=limit, output_tokens=reserved)
        elif limit:
            self._knowledge.learn(tokens=limit, output_tokens=reserved)
        if overflow.input_tokens and overflow.input_tokens >= self._sent_tokens / 2:
            self._refusal = Report(self._sent_tokens, overflow.input_tokens)
            self._correction = Correction.through(self._refusal)
        return overflow

    def _is_no_smaller(self, sent_tokens: int, lowered_output: int | None) -> bool:
        may_hold_it = self._counted_budget is None or self._counted_budget >= sent_tokens
        return may_hold_it and self._lowered_output == lowered_output

    def _shrink(self) -> None:
        self._ceiling, self._refused_tokens = int(self._sent_tokens * _SHRINK), self._sent_tokens

    def _keep_own(self, **facts: int | None) -> None:
        length, self._own = len(self.fitting.messages), self._own.updated(**facts)
        self._conversation.refused = length, _fingerprint(self.fitting, length), self._own


def _identity(fitting: Fitting) -> int:
    """Tells conversations apart well enough to choose whose reports to go by."""
    opening = fitting.messages[:8]
    roles = survey(opening)[0]
    first = next((raw for raw, role in zip(opening, roles, strict=True) if role != "system"), None)
    return hash((len(fitting.envelope.tools), opening_of(first)))


def _fingerprint(fitting: Fitting, length: int) -> int:
    messages = (read_message(raw, index) for index, raw in enumerate(fitting.messages[:length]))
    return hash(tuple(spoken(message) for message in messages if message.role != "system"))


def _corrected(size: RequestSize, correction: Correction) -> RequestSize:
    added = correction.to_real(size.tokens) - size.tokens
    if not added:
        return size
    caveats = (*size.caveats, _CORRECTED)
    return replace(size, tokens=size.tokens + added, other=size.other + added, caveats=caveats)
