"""Active learning: a student proposes facts, a teacher checks them, and the student retrains."""
