"""Shrinks JSON to a budget."""
