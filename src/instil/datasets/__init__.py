"""Built-in data sets and their rule files."""
