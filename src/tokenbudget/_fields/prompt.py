"""A prompt whose size is one number: the spare weight above its shares' floors.

With the order `["log", "docs"]`, floors of 0 and 50, and fields of 900 and 300, a spare of 100
gives `docs` 150 and `log` nothing, and a spare of 400 gives `docs` all 300 and `log` 150. Each
draft is rendered and counted whole, so templates need no model of their overhead.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from .._support import checks, records
from .._support.levelling import level_off
from .._support.paths import Branches
from .._text import counting
from .choosing import PLAIN, field_cutter, targets_at
from .nodes import Cut, Cutter, Job, Place, unrendered_size
from .shares import Claimed, Share, grown
from .targets import Plan

Render = Callable[[Any], Any]


class HasMessages(Protocol):
    def to_messages(self) -> list[Any]: ...


class RenderError(Exception):
    """Carries what the caller's `render` raised, so that it is never taken for one of ours."""


class Draft(NamedTuple):
    cuts: dict[Any, Cut]
    value: Any
    rendered: Any
    tokens: int


class Prompt:
    def __init__(
        self,
        job: Job,
        obj: Any,
        plan: Plan,
        render: Render | None,
        ceiling: int,
    ) -> None:
        self._job = job
        self._obj = obj
        self._render = render
        self._rendered: dict[tuple[Any, ...], Draft] = {}
        self._drafts: dict[int, Draft] = {}
        #: How far into each value its weight has been measured.
        self.ceiling = ceiling
        self.tiers: dict[int, list[Share]] = {}
        self.fields: dict[Any, Share] = {}
        job.claim = lambda cutter, tier: Claimed(self._share(cutter, tier))
        root, branches = Place(None, obj), Branches(plan.paths, obj)
        for position, (key, value) in enumerate((records.members(obj) or {}).items()):
            reaching = branches.at(key) if plan.paths else ()
            rule, tier = targets_at(reaching) if reaching else (None, None)
            tier = plan.tier_of_unnamed(position) if tier is None else tier
            cutter = field_cutter(job, Place(key, value, root, 1), rule or PLAIN, reaching, tier)
            self.fields[key] = self._share(cutter, tier)

    def _share(self, cutter: Cutter, tier: int) -> Share:
        share = Share(cutter, self.ceiling)
        self.tiers.setdefault(tier, []).append(share)
        return share

    @property
    def is_rendered(self) -> bool:
        return self._job.is_rendered

    @property
    def shares(self) -> list[Share]:
        return [share for tier in self.tiers.values() for share in tier]

    def weights(self, spare: int) -> dict[Share, int]:
        """The tier that is cut last is served first."""
        weights: dict[Share, int] = {}
        for number in sorted(self.tiers, reverse=True):
            tier = self.tiers[number]
            if len(tier) == 1:
                given = [min(tier[0].least + spare, tier[0].most)]
            else:
                given = level_off([(share.least, share.most) for share in tier], spare)
            weights.update(zip(tier, given, strict=True))
            spare -= sum(given) - sum(share.least for share in tier)
        return weights

    def forget(self) -> None:
        """Call when a share's range changes, since a spare then means something else."""
        self._drafts.clear()

    def draft(self, spare: int) -> Draft:
        if spare not in self._drafts:
            weights = self.weights(spare)
            cuts = {key: share.cut(weights[share]) for key, share in self.fields.items()}
            cuts |= {key: grown(cut, weights) for key, cut in cuts.items() if cut.made_by}
            self._drafts[spare] = self._counted(cuts) if self._render is None else self._shown(cuts)
        return self._drafts[spare]

    def _value(self, cuts: dict[Any, Cut]) -> Any:
        return records.replaced(self._obj, {key: cut.value for key, cut in cuts.items()})

    def _counted(self, cuts: dict[Any, Cut]) -> Draft:
        parts = [part for cut in cuts.values() for part in cut.parts]
        tokens = unrendered_size(self._job.meter, parts, sum([cut.tokens for cut in cuts.values()]))
        return Draft(cuts, self._value(cuts), None, tokens)

    def _shown(self, cuts: dict[Any, Cut]) -> Draft:
        signature = tuple((tuple(c.parts), c.truncated, c.dropped_items) for c in cuts.values())
        if signature not in self._rendered and self._render:
            value, meter = self._value(cuts), self._job.meter
            try:
                rendered = self._render(value)
            except Exception as error:
                raise RenderError(error) from None
            if hasattr(rendered, "to_messages"):  # One of LangChain's prompts.
                rendered = rendered.text if hasattr(rendered, "text") else rendered.to_messages()
            if isinstance(rendered, list):
                tokens = self._job.get_chat().count_messages(rendered, None, None, None)
            elif isinstance(rendered, str):
                tokens = counting.count(meter, rendered) + meter.overhead
            else:
                raise checks.wrong_type(
                    "What render returns", "a str or a list of messages", rendered
                )
            self._rendered[signature] = Draft(cuts, value, rendered, tokens)
        return self._rendered[signature]
