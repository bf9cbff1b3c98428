"""Analyses of a circuit that need no training, and its translation back to rules."""
