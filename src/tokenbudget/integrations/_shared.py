"""What the integrations share: the way to the fitter, or to a guard."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from .._requests import loop
from .._requests.fitter import Fitter
from .._requests.guard import Guard
from .._support import checks

Request = dict[str, Any]


class Budget:
    """Checks an integration's `arguments` at once, so a mistake doesn't wait for a model call.

    A `window` is the one that the framework knows for its model. Ours comes first.
    """

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.guard: Guard | None = arguments["guard"]
        if self.guard is not None and not isinstance(self.guard, Guard):
            raise checks.wrong_type("guard", "a Guard", self.guard)
        parameters = inspect.signature(type(arguments["self"])).parameters.values()
        given = [p.name for p in parameters if p.name != "guard" and arguments[p.name] != p.default]
        if self.guard and given:
            raise ValueError(f"guard takes the place of {given[0]}, so give that to the Guard.")
        self.fitter = self.guard._state.fitter if self.guard else Fitter(arguments)

    def fitted(self, request: Request, window: int | None = None) -> Request:
        if self.guard:
            return loop.next_request(self.guard._planned(request, "", window))
        return self.fitter.fit(request, window, grows=True).request

    async def afitted(self, request: Request, window: int | None = None) -> Request:
        if self.guard:
            return await loop.anext_request(
                await loop.in_thread(self.guard._planned, request, "", window)
            )
        return await loop.in_thread(self.fitted, request, window)


def given(request: Request) -> Request:
    return {name: value for name, value in request.items() if value is not None}


def output_format(schema: Any) -> dict[str, Any] | None:
    return {"type": "json_schema", "json_schema": {"schema": schema}} if schema else None
