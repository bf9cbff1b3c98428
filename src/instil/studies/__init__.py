"""Planning, running and saving a robustness study."""
