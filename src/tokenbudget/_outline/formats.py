"""The formats that have an outline."""

from .code import CodeOutline
from .markdown import MarkdownOutline
from .outline import Outline
from .yaml import YamlOutline

OUTLINES: dict[str, type[Outline]] = {
    "text": Outline,
    "markdown": MarkdownOutline,
    "code": CodeOutline,
    "yaml": YamlOutline,
}
