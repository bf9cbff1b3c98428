"""Turns a user's options into chunks: independent, seeded units of work."""
