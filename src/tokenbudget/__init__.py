"""Make anything fit a language model's context window."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from . import _pickle_migration
from ._errors import (
    BinaryFileError,
    BudgetError,
    HubError,
    InputTooLargeError,
    MalformedMessageError,
    MissingExtraError,
    SchemaError,
    TokenBudgetError,
    TokenizerLoadError,
    UnknownTokenizerError,
)
from ._errors import KeyTypeError as KeyTypeError
from ._loading import aget_tokenizer, get_tokenizer
from ._requests.calls import count_request, fit_request
from ._text.chunk import Chunk
from ._text.splitting import TokenCollection
from ._tokenizer import TextTokenizer, unpickle_tokenizer

if TYPE_CHECKING:
    from ._chat.counting.chat_models import CHAT_MODELS, ChatModel
    from ._chat.recall_tool import RECALL_TOOL
    from ._chat.sizes import RequestFit, RequestSize
    from ._chat.trim_options import TrimOptions
    from ._fields.results import FieldFit, Fit
    from ._fields.rule import Rule
    from ._requests.guard import Guard
    from ._requests.overflows import Overflow, parse_overflow
    from ._shorten.pack.packing import Packed
    from ._shorten.shortener import Condensed

__version__ = "0.5.0"
__all__ = [
    "CHAT_MODELS",
    "RECALL_TOOL",
    "BinaryFileError",
    "BudgetError",
    "ChatModel",
    "Chunk",
    "Condensed",
    "FieldFit",
    "Fit",
    "Guard",
    "HubError",
    "InputTooLargeError",
    "MalformedMessageError",
    "MissingExtraError",
    "Overflow",
    "Packed",
    "RequestFit",
    "RequestSize",
    "Rule",
    "SchemaError",
    "TextTokenizer",
    "TokenBudgetError",
    "TokenCollection",
    "TokenizerLoadError",
    "TrimOptions",
    "UnknownTokenizerError",
    "aget_tokenizer",
    "count_request",
    "fit_request",
    "get_tokenizer",
    "parse_overflow",
    "unpickle_tokenizer",
]

_pickle_migration.install()

# A count needs none of these, and they would add half again to the time of `import tokenbudget`.
_LAZY = {
    "_chat.counting.chat_models": ("CHAT_MODELS", "ChatModel"),
    "_chat.recall_tool": ("RECALL_TOOL",),
    "_chat.sizes": ("RequestFit", "RequestSize"),
    "_chat.trim_options": ("TrimOptions",),
    "_shorten.shortener": ("Condensed",),
    "_shorten.pack.packing": ("Packed",),
    "_fields.results": ("FieldFit", "Fit"),
    "_fields.rule": ("Rule",),
    "_requests.guard": ("Guard",),
    "_requests.overflows": ("Overflow", "parse_overflow"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                return getattr(_import_module(f"{__name__}.{module}"), name)
        if name in _pickle_migration.RENAMED:
            return globals()[_pickle_migration.RENAMED[name]]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
