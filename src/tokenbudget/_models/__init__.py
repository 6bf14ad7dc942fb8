"""From a name to a model, its limits and the source of its tokenizer."""
