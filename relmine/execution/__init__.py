"""Shards, the shard cache, process pools, Dask and the temporary database."""
