"""A text's structure, as ranges of it. There is a file per format, and none knows of tokens."""
