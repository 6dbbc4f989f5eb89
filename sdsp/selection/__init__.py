"""Prototypes, domain distances and the bandit that turns them into masks."""

from sdsp.selection.distances import Measure

__all__ = ["Measure"]
