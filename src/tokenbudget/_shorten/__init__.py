"""Shortens one value to a number of tokens: by its ends, condensed, or as JSON."""
