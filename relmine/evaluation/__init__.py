"""Curves, thresholds, metrics and the report, from scores and labels. It imports no torch."""
