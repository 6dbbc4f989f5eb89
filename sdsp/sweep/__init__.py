"""Plans, the ledger that records them and the Ray Tune runner."""
