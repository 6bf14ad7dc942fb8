"""One file per maker's rules for what a request costs."""
