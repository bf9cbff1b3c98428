"""Degradations, their magnitude, and the scores and verdict of a study."""
