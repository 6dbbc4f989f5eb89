"""A search for the best hyperparameters."""
