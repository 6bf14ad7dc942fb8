"""Reads PDF, Office, HTML and notebook files as the text that a model should see."""

from ._reading import read_document

__all__ = ["read_document"]
