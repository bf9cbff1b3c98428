"""The compiled form of a theory, and its exact and fuzzy readings."""
