"""Extracts rules from a fitted model, or drafts them from labels."""
