"""A prompt whose size is one number: the `extra` cost above its shares' minimums.

With the order `["log", "docs"]`, minimums of 0 and 50, and fields of 900 and 300, an extra of 100
gives `docs` 150 and `log` nothing, and an extra of 400 gives `docs` all 300 and `log` 150. Each
draft is rendered and counted whole, so nothing has to predict what a template adds.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from .._errors import BudgetError, TokenBudgetError
from .._support import checks, records
from .._support.paths import Branches
from .._support.search import level_off
from .._text import counting
from .choosing import field_node
from .loss_marks import mark_for, with_marks
from .nodes import Cut, GiveUp, Job, Node, Place
from .shares import ClaimedNode, Share, grown
from .targets import Priorities, targets_at

Render = Callable[[Any], Any]

_RENDER_NOTE = (
    "render is called with one argument: a copy of obj, whose fields may be shortened or empty. "
    "For a format string, pass template.format_map."
)


class HasMessages(Protocol):
    def to_messages(self) -> list[Any]: ...


class Draft(NamedTuple):
    extra: int
    cuts: dict[Any, Cut]
    value: Any
    rendered: Any
    tokens: int


class Prompt:
    def __init__(
        self,
        job: Job,
        obj: Any,
        plan: Priorities,
        render: Render | None,
        give_up: GiveUp,
        ceiling: int,
    ) -> None:
        self._job = job
        self._obj = obj
        self._render = render
        self._drafts: dict[tuple[int, ...], Draft] = {}
        self._rendered: dict[tuple[Any, ...], Draft] = {}
        #: Set once dicts may lose keys. If `render` then fails, it needed them, and this is raised.
        self.error_if_render_fails: BudgetError | None = None
        #: How far into each value its cost has been measured.
        self.ceiling = ceiling
        self.has_marks = True
        self.tiers: dict[int, list[Share]] = {}
        self.fields: dict[Any, Share] = {}
        job.claim = lambda node, tier: ClaimedNode(self._share(node, tier))
        root, branches = Place(None, obj), Branches(plan.paths, obj)
        for position, (key, value) in enumerate((records.members(obj) or {}).items()):
            reaching = branches.at(key) if plan.paths else ()
            rule, tier = targets_at(reaching) if reaching else (None, None)
            tier = plan.tier_of_unnamed(position) if tier is None else tier
            node = field_node(job, Place(key, value, root, 1), rule, reaching, tier, give_up)
            self.fields[key] = self._share(node, tier)

    def _share(self, node: Node, tier: int) -> Share:
        share = Share(node, tier, self.ceiling)
        self.tiers.setdefault(tier, []).append(share)
        return share

    @property
    def is_rendered(self) -> bool:
        return self._job.is_rendered

    @property
    def shares(self) -> list[Share]:
        return [share for tier in self.tiers.values() for share in tier]

    def costs(self, extra: int) -> dict[Share, int]:
        """Each share's part of a budget. The tier that is cut last is served first."""
        costs: dict[Share, int] = {}
        for number in sorted(self.tiers, reverse=True):
            tier = self.tiers[number]
            if len(tier) == 1:
                given = [min(tier[0].least + extra, tier[0].most)]
            else:
                above_base = level_off(
                    [(share.least - share.base, share.most - share.base) for share in tier],
                    extra,
                    [share.weight for share in tier],
                )
                given = [share.base + cost for share, cost in zip(tier, above_base, strict=True)]
            costs.update(zip(tier, given, strict=True))
            extra -= sum(given) - sum(share.least for share in tier)
        return costs

    def size(self, draft: Draft) -> int:
        """Its tokens, with room for a mark after each list that lost items."""
        losses = (loss for cut in draft.cuts.values() for loss in cut.losses if self.has_marks)
        count = self._job.meter.engine.count
        return draft.tokens + sum(count(f"\n{mark_for(loss.items)}") for loss in losses)

    def thaw(self) -> None:
        for share in self.shares:
            share.thaw()

    def draft(self, extra: int) -> Draft:
        costs = self.costs(extra)
        if (known := tuple(costs.values())) not in self._drafts:
            cuts = {key: share.cut(costs[share]) for key, share in self.fields.items()}
            cuts |= {key: grown(cut, costs) for key, cut in cuts.items() if cut.made_by}
            self._drafts[known] = self._shown(cuts) if self._render else self._counted(cuts)
        return self._drafts[known]._replace(extra=extra)

    def _value(self, cuts: dict[Any, Cut]) -> Any:
        return records.replaced(self._obj, {key: cut.value for key, cut in cuts.items()})

    def _counted(self, cuts: dict[Any, Cut]) -> Draft:
        """With no template, the size is the larger of the parts' counts and their count joined."""
        meter = self._job.meter
        joined = "".join([part for cut in cuts.values() for part in cut.parts])
        tokens = max(sum([cut.tokens for cut in cuts.values()]), counting.count(meter, joined))
        return Draft(0, cuts, self._value(cuts), None, tokens + meter.overhead)

    def _shown(self, cuts: dict[Any, Cut]) -> Draft:
        content = tuple((tuple(c.parts), c.truncated, c.dropped_items) for c in cuts.values())
        if content not in self._rendered:
            try:
                with checks.noting(_RENDER_NOTE):
                    rendered = self._rendering(value := self._value(cuts))
            except Exception as error:
                if self.error_if_render_fails:
                    raise self.error_if_render_fails from error
                raise
            self._rendered[content] = Draft(0, cuts, value, rendered, self._tokens_of(rendered))
        return self._rendered[content]

    def _rendering(self, value: Any) -> Any:
        assert self._render
        rendered = self._render(value)
        if hasattr(rendered, "to_messages"):  # One of LangChain's prompts.
            return rendered.text if hasattr(rendered, "text") else rendered.to_messages()
        return rendered

    def rendered_with(self, draft: Draft, key: Any, value: Any) -> Any:
        """The draft with another value for one field, or `None` if the template can't take that."""
        with suppress(Exception):
            return self._rendering(records.replaced(draft.value, {key: value}))
        return None

    def with_marks(self, draft: Draft) -> Draft:
        """The draft with a mark after each list that lost items."""
        losses = [(key, loss) for key, cut in draft.cuts.items() for loss in cut.losses]
        if not losses:
            return draft
        others = (
            (loss.items, loss.has_fewer, other)
            for key, loss in losses
            if (other := self.rendered_with(draft, key, loss.other_value())) is not None
        )
        rendered = with_marks(draft.rendered, others)
        return draft._replace(rendered=rendered, tokens=self._tokens_of(rendered))

    def field_sizes(self, draft: Draft) -> dict[Any, tuple[int | None, int]]:
        """Each field's tokens before and after. `None` stands for a value that has no size."""
        return {key: self._field_size(draft, key) for key in draft.cuts}

    def _field_size(self, draft: Draft, key: Any) -> tuple[int | None, int]:
        """A field's tokens, measured by what the template shows of it. A plain text is simply
        counted."""
        place, cut = self.fields[key].node.place, draft.cuts[key]
        if cut.is_unwritten or self._job.shapes.multiplies(place.value):
            return None, cut.tokens
        is_text = isinstance(cut.value, str) and cut.tokens <= draft.tokens
        with suppress(TypeError, ValueError, TokenBudgetError):
            if self._render and not is_text:
                values = _blank(cut.value), cut.value, place.value
                renderings = (self.rendered_with(draft, key, value) for value in values)
                without, after, before = map(self._tokens_of, renderings)
                return before - without, after - without
        with suppress(TypeError, ValueError, TokenBudgetError):
            whole = field_node(self._job, place, None, (), 0, GiveUp.NOTHING).whole(
                sys.maxsize // 4
            )
            return whole.tokens if whole else None, cut.tokens
        return None, cut.tokens

    def _tokens_of(self, rendered: object) -> int:
        if isinstance(rendered, list):
            from .._chat.formats.requests import read_messages

            return self._job.get_chat().tokens(*read_messages(rendered))
        if not isinstance(rendered, str):
            raise checks.wrong_type("What render returns", "a str or a list of messages", rendered)
        return counting.count(self._job.meter, rendered) + self._job.meter.overhead


def _blank(value: Any, depth: int = 4) -> Any:
    """The value with its texts and lists emptied. A record keeps its keys for the template."""
    if (members := records.members(value)) is not None and depth:
        return records.replaced(value, {k: _blank(v, depth - 1) for k, v in members.items()})
    return value[:0] if isinstance(value, (str, list)) or records.is_frame(value) else value
