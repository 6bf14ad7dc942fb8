"""One file per API or framework. No provider's keys appear outside its file."""
