"""A search for the best hyperparameters, and a single training, which is a search of one trial."""
