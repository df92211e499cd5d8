"""Teachers: models that answer whether a sentence states a claim."""
