"""Recorded votes, and stopping rules replayed on them."""
