"""What many traces say together: effects by group, and the search of their sentences."""
