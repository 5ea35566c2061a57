"""What the Trace page draws."""
