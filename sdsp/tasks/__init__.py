"""What a model is trained for. One package for each task."""
