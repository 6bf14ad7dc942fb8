"""`functools.cached_property`, without the lock that it has before Python 3.12.

That lock is shared by all instances of a class, so it makes threads take turns, and a child that
is forked while another thread holds it hangs. Here, racing threads may each compute the value.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from functools import cached_property
    from functools import cached_property as assignable_property
else:

    class cached_property:
        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute = compute
            self.__doc__ = compute.__doc__

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self._compute.__name__, self._compute(instance))

    class assignable_property(cached_property):
        """Computed at each use, until a value is assigned."""

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            return self if instance is None else self._compute(instance)


__all__ = ["assignable_property", "cached_property"]
