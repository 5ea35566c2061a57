"""Anchors of a new trace, found with a live model."""
