"""The browser interface of `tokenbudget ui`."""
