"""Features: how a column is fitted, encoded, embedded and saved."""
