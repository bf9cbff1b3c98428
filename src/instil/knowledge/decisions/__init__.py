"""Decision tables, turned into ordered rules."""
