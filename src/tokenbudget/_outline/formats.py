"""The formats that have an outline."""

from .code import CodeOutline
from .markdown import MarkdownOutline
from .outline import Outline

OUTLINES: dict[str, type[Outline]] = {
    "text": Outline,
    "markdown": MarkdownOutline,
    "code": CodeOutline,
}
