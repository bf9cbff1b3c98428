"""Models back into rules."""
