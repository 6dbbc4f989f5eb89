"""The one training loop, for any task, model and selection method."""
