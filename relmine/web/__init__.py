"""The server: the review pages and the HTTP API."""
