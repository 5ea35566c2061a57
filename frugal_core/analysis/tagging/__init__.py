"""Giving sentences tags: by a pattern, a classifier, a model or the user."""
