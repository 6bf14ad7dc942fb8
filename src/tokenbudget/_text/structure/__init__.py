"""Chunks that follow a document's structure: plain text, Markdown or code."""
