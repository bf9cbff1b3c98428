"""A syntax tree and a schema to one circuit."""
