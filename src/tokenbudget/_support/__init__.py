"""Small helpers that know nothing of tokens."""
