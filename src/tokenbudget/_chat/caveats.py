"""Why a count is an estimate. Most reasons are only text. Those that code acts on are typed."""

from __future__ import annotations

from enum import Enum


class Hidden(Enum):
    """Content that the provider counts and we can't see."""

    STORED_CONTEXT = "the provider holds part of the context"
    EDITED_CONTEXT = "the provider may compact the context"
    STORED_ITEM = "the provider holds the content of some items"
    HOSTED_TOOLS = "hosted tools add content that can't be seen"
    IMAGE = "image content is not in the request"
    FILE = "file content is not in the request"
    AUDIO = "audio content is not in the request"
    VIDEO = "video content is not in the request"

    @property
    def has_no_bound(self) -> bool:
        """Whether it may be any size, so that cutting the messages may never be enough."""
        return self not in (Hidden.STORED_ITEM, Hidden.HOSTED_TOOLS, Hidden.IMAGE)


Caveat = str | Hidden

AS_JSON = "a tool with no recognised schema is counted as its JSON"
