"""Nodes for a list of chat messages."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._chat.access import may_be_message
from .._errors import BudgetError
from .._shorten.options import Focus
from .._support.lazy import cached_property
from .containers import CollectionNode
from .nodes import Cut, Job, Node, Place
from .rule import Rule, sets_method

if TYPE_CHECKING:
    from .._chat.trimming.outcome import Trimmed

_SAMPLED_MESSAGES = 3


def is_history(value: Any) -> bool:
    """Whether the items at both its ends are messages, in any format that we read."""
    if not isinstance(value, (list, tuple)):
        return False
    ends = [*value[:_SAMPLED_MESSAGES], *value[-_SAMPLED_MESSAGES:]]
    if not any(map(may_be_message, ends)):
        return False
    from .._chat.formats.reading import read_message

    try:
        messages = [read_message(raw, 0) for raw in ends]
    except (TypeError, ValueError):
        return False
    return any(message.parts for message in messages)


class HistoryNode(Node):
    """Trims as `truncate_messages` does, and to nothing where that would be a `BudgetError`.

    Messages that no API would accept, such as a result with no call, are cut `as_a_list`.
    """

    def __init__(self, job: Job, place: Place, rule: Rule, as_a_list: Node) -> None:
        super().__init__(job, place, rule)
        self._as_a_list = as_a_list

    def _measure(self, ceiling: int) -> Cut | None:
        cut = self._shorten(ceiling)
        return None if cut.truncated else cut

    def _trimmed(self, max_tokens: int) -> Trimmed:
        from .._chat.formats.requests import read_messages
        from .._chat.trim_options import CheckedOptions

        # The prompt is counted whole afterwards, so rough numbers will do.
        envelope, listed = read_messages(self.place.value)
        return self.job.get_chat().trim(
            envelope, listed, max_tokens, CheckedOptions(), may_estimate=True
        )

    def _shorten(self, cost: int) -> Cut:
        value = self.place.value
        try:
            trimmed = self._trimmed(cost) if cost and value else None
        except BudgetError:
            trimmed = None
        except (TypeError, ValueError):
            if self.rule.format == "messages":
                raise
            return self._as_a_list.cut(cost)
        messages, kept = (trimmed.messages, trimmed.raws) if trimmed else ([], [])
        tokens = trimmed.costs.total(messages) if trimmed else 0
        dropped, is_shortened = len(value) - len(kept), bool(trimmed and trimmed.shortened)
        actions = (f"kept the newest turns, {len(kept):,} of {len(value):,} messages",) * bool(
            dropped
        )
        actions += ("shortened large messages",) * is_shortened
        parts = [part.text for message in messages for part in message.texts]
        as_given = tuple(kept) if isinstance(value, tuple) else kept
        return Cut(as_given, parts, tokens, tokens, bool(actions), 0, dropped, actions=actions)


class MessagesNode(CollectionNode):
    """Loses messages as any list loses items, except that a call and its results go together."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        order, rule = self._order, self.rule
        order.keep = rule.keep or ("head" if sets_method(rule) else "tail")
        order.focus, order.reads_records = Focus(query=rule.query), False

    @property
    def marks_losses(self) -> bool:
        return False

    @cached_property
    def _steps(self) -> dict[int, range]:
        """For each message of a step with calls, all the messages of that step."""
        from .._chat.history import History

        try:
            history = History(self.place.value, None, is_continued=True)
            units = [*history.units(len(history))]
        except (TypeError, ValueError):
            return {}  # Its calls were not paired to begin with.
        steps = (unit for unit in units if any(history[index].calls for index in unit))
        return {index: step for step in steps for index in step}

    def join(self, cuts: dict[Any, Cut]) -> Cut:
        if 0 < len(cuts) < len(self.place.value):
            steps = self._steps
            cuts = {
                at: cut for at, cut in cuts.items() if all(i in cuts for i in steps.get(at, ()))
            }
        return super().join(cuts)
