"""What Solve and Branching draw."""
