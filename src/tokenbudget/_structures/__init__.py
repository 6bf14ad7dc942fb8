"""Budgets over JSON and over the fields of a prompt, built on the text layer alone."""
