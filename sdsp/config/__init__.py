"""The settings of one trial, and the name that they give it."""

from sdsp.config.sections import ResourcesConfig, TrainingConfig
from sdsp.config.settings import Settings, extra, section, setting

__all__ = ["ResourcesConfig", "Settings", "TrainingConfig", "extra", "section", "setting"]
