"""Decoding, delimited files, atomic writes, hashing and the run directory."""
