"""Keeps agents within their budget. Each module imports its framework, and this one none."""
