"""Traces and reports as HTML, with all text escaped."""
