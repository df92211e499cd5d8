"""Applying a model to new text: facts with their evidence, and their file formats."""
