"""A table's columns: found by name, parsed into values, and joined with side tables."""
