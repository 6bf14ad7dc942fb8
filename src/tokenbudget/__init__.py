"""Make anything fit a language model's context window."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from . import _released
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
from ._loading import aget_tokenizer, get_tokenizer
from ._requests.calls import count_request, fit_request
from ._text.chunking import Chunk
from ._text.splitting import TokenCollection
from ._tokenizer import TextTokenizer
from ._tokenizer import _restore as _restore

if TYPE_CHECKING:
    from ._chat.counting.chat_models import CHAT_MODELS, ChatModel
    from ._chat.sizes import RequestFit, RequestSize
    from ._fields.rules import FieldFit, Fit, Rule
    from ._requests.guard import Guard
    from ._requests.overflows import Overflow, parse_overflow
    from ._shorten.condense.condenser import Condensed

__version__ = "0.3.0"
__all__ = [
    "CHAT_MODELS",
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
    "RequestFit",
    "RequestSize",
    "Rule",
    "SchemaError",
    "TextTokenizer",
    "TokenBudgetError",
    "TokenCollection",
    "TokenizerLoadError",
    "UnknownTokenizerError",
    "aget_tokenizer",
    "count_request",
    "fit_request",
    "get_tokenizer",
    "parse_overflow",
]

_released.install()

# A count needs none of these, and they would add half again to the time of `import tokenbudget`.
_LAZY = {
    "_chat.counting.chat_models": ("CHAT_MODELS", "ChatModel"),
    "_chat.sizes": ("RequestFit", "RequestSize"),
    "_shorten.condense.condenser": ("Condensed",),
    "_fields.rules": ("FieldFit", "Fit", "Rule"),
    "_requests.guard": ("Guard",),
    "_requests.overflows": ("Overflow", "parse_overflow"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                return getattr(_import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
