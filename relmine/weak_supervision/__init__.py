"""Labelling functions, teachers and label models."""
