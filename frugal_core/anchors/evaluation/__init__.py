"""Strategies scored against brute force: comparing, tuning and simulating."""
