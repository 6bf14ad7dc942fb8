"""Trims a history to a budget. `stages` says what goes first, and `reducing` applies that."""
