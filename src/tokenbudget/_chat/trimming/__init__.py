"""What goes first when a history is too large. `steps` takes the files here in order."""
