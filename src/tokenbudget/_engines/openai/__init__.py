"""OpenAI's encodings."""
