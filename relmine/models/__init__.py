"""Encoders, heads, aggregators, the tagger, the baseline and the model directory."""
