"""Anchor, the default method."""
