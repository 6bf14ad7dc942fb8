"""The private names that released pickles hold. None may ever stop being importable.

Those that are still in place are `_tokenizer.TextTokenizer._from_source`, `_loading.shared`,
`_options.Options`, `_text.chunking.Chunk`, the sources in `_engines.sources`, the errors in
`_errors` and `generate._keywords`, and the optional tools' records. The rest are listed here.
"""

import sys
from importlib import import_module
from types import ModuleType

#: A module that is gone, the module that replaced it, and the names that pickles ask it for.
_MOVED = {
    "_chat.models": ("_chat.counting.chat_models", ["ChatModel"]),
    "_guard.overflows": ("_requests.overflows", ["Overflow"]),
    "_cut.condense.condenser": ("_shorten.condense.condenser", ["Condensed"]),
    "_json.json_values": ("_shorten.json.json_values", ["KeyTypeError"]),
    "_storage.hub": ("_io.hub", ["HubError"]),
    "_structures.rules": ("_fields.rules", ["FieldFit", "Fit", "Rule"]),
    "_text.files": ("_io.files", ["BinaryFileError"]),
}


class _Forwarder(ModuleType):
    """Imports nothing until a pickle asks."""

    def __getattr__(self, name: str) -> object:
        home, names = _MOVED.get(self.__name__.removeprefix("tokenbudget."), ("", []))
        if name not in names:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"tokenbudget.{home}"), name)


def install() -> None:
    for old in (*_MOVED, "_storage", "_json", "_cut.condense", "_cut", "_guard", "_structures"):
        module = sys.modules[f"tokenbudget.{old}"] = _Forwarder(f"tokenbudget.{old}")
        module.__path__ = []  # Python looks for a module only in a parent that is a package.
