"""Bounds on a theory, far above real use, so that a runaway one is refused at once."""

MAX_CHARACTERS = 5_000_000
MAX_NESTING = 100
"""Levels of terms inside terms, counting those of the helpers with arguments that they call."""
MAX_ALTERNATIVES = 10_000
"""Combinations of values that the variables of one clause may take."""
MAX_EXPANSION = 500_000
"""Goals, once every call of a helper with arguments is written out."""
