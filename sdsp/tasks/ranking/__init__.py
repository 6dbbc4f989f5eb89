"""Top-k ranking from implicit feedback."""
