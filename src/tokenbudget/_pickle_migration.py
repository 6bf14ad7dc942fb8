"""The migration that opens pickles from earlier releases, which name modules that have moved.

New pickles hold only public names. Older ones name private modules, and tests/released has one of
each. If you move such a module, tests/test_released.py fails until it has a row here.
"""

import sys
from importlib import import_module
from types import ModuleType

#: Each module that a pickle may name, and the module that has its classes now.
MOVED = {
    "tokenbudget._chat.models": "tokenbudget",
    "tokenbudget._cut.condense.condenser": "tokenbudget",
    "tokenbudget._fields.rules": "tokenbudget",
    "tokenbudget._guard.overflows": "tokenbudget",
    "tokenbudget._json.json_values": "tokenbudget",
    "tokenbudget._storage.hub": "tokenbudget",
    "tokenbudget._structures.rules": "tokenbudget",
    "tokenbudget._text.files": "tokenbudget",
}
#: Each name in the package itself that a pickle may hold, and its name now.
RENAMED = {"_restore": "unpickle_tokenizer"}
_FORMER_PACKAGES = [
    f"tokenbudget.{name}"
    for name in ("_cut", "_cut.condense", "_guard", "_json", "_storage", "_structures")
]


class _MovedModule(ModuleType):
    """Imports nothing until a pickle asks for a name."""

    def __getattr__(self, name: str) -> object:
        # `inspect` asks every loaded module for `__file__`.
        if name.startswith("__") or self.__name__ not in MOVED:
            raise AttributeError(name)
        return getattr(import_module(MOVED[self.__name__]), name)


def install() -> None:
    for old in (*MOVED, *_FORMER_PACKAGES):
        module = sys.modules[old] = _MovedModule(old)
        module.__path__ = []  # Python looks for a module only in a parent that is a package.
