"""A theory tied to a table: one circuit, its exact reading and its checks."""
