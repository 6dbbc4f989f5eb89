"""A saved model, for other programs to score with."""
