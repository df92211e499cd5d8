"""Distant supervision: mentions and facts to labelled, split bags."""
