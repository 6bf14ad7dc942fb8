"""Adapters for tiktoken, splintr and tokenizers. No other layer of the core imports those."""
