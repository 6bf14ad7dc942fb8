"""The records that come out of `count_request` and `fit_request`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class RequestSize:
    """A request's input tokens. `system`, `tools`, `messages` and `other` add up to `tokens`.

    `system` is text outside the list, and `other` may be negative. `caveats` say why the count is
    an estimate.
    """

    tokens: int
    system: int
    tools: int
    messages: tuple[int, ...]
    other: int
    caveats: tuple[str, ...]

    @property
    def exact(self) -> bool:
        return not self.caveats


@dataclass(frozen=True)
class RequestFit:
    """A request that fits. `dropped` and `shortened` are indexes into the original list."""

    request: dict[str, Any]
    size: RequestSize
    max_input_tokens: int
    dropped: tuple[int, ...]
    shortened: tuple[int, ...]
