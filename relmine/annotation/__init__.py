"""Reviewers' annotations: the store, the queues and the tables that people fill in."""
