"""Trims a history to a budget. Start at `priorities`, which says what goes first."""
