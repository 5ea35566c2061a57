"""Searching the code of strategies, with a model that rewrites it."""
