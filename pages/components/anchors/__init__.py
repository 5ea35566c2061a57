"""What Explore, Compare and Tune draw."""
