"""Finding the rows that were logged or exported more than once."""
