"""Traces and tables, read from files."""
