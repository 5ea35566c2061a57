"""A batch of traces as one thing: its rows, its running, and what it would cost."""
