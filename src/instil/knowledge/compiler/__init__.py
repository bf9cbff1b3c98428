"""Compiles a syntax tree and a schema to one circuit."""
