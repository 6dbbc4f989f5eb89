"""Pure functions of recorded results."""
