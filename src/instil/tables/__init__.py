"""Files to DataFrames, and DataFrames to arrays."""
