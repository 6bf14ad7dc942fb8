"""Shares a budget among the fields of a prompt."""
