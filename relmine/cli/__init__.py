"""The command line: a thin front over the workflow, and the only code that prints."""
