"""Questions about one sentence of a trace: what if it were otherwise, does it return, and what follows from it."""
