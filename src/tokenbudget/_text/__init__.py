"""Algorithms over plain text. They see an `Engine`, and know no tokenizer library."""
