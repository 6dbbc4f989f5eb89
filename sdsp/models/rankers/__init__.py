"""The models of the ranking task. A file here that subclasses `Ranker` is found by itself."""

from sdsp.models.rankers.ranker import EmbeddingConfig, Preferences, Ranker

__all__ = ["EmbeddingConfig", "Preferences", "Ranker"]
