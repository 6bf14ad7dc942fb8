"""Structured generation that finishes within its token limit."""

from .._errors import missing_extra as _missing_extra

try:
    from ._processors import CFGLogitsProcessor, JSONLogitsProcessor, RegexLogitsProcessor
except ImportError as error:
    raise _missing_extra("generate", "tokenbudget.generate") from error

__all__ = ["CFGLogitsProcessor", "JSONLogitsProcessor", "RegexLogitsProcessor"]
