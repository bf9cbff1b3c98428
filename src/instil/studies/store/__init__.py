"""A study's folder: what it holds, and when a study may resume from it."""
