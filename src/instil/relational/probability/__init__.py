"""Exact probabilities: a ground program to decision diagrams, and those to sums of products."""
