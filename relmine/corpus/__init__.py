"""Files to documents and sentences."""
