"""Questions, prompts, traces and their chunks."""
