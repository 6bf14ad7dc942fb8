"""Counting and trimming chat requests, built on the text and JSON layers."""
