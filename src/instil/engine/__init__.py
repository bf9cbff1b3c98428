"""Trains many networks of one shape as one population."""
