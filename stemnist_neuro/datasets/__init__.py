"""Readers, the cache, splits, simulated handwriting and the Tonic classes."""
