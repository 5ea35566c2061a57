"""Models behind one protocol. Only `local/` imports torch, and only once a local model is loaded."""
