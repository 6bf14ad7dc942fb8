"""Fits a whole request, sends it, and learns from the answer."""
