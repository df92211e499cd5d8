"""One module for each command: it reads options, calls the other packages and returns a result."""
