"""Fits many files into one budget. Start at `packing`."""
