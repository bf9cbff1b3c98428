"""A user's options to a list of independent, seeded chunks."""
