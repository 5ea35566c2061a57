"""What became of a rollout: gold answer, own answer, pattern or judge."""
