"""Keeps what a reader needs from anywhere in a text. Formats rank, and one packer fits."""
