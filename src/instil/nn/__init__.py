"""The circuit as a torch module, output heads, and adapters for a user's own modules."""
