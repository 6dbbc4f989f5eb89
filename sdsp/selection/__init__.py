"""Prototypes, domain distances and the bandit that turns them into masks."""
