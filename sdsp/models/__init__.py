"""Backbones, one per file. A file here that subclasses `Backbone` is found by itself."""

from sdsp.models.backbone import Backbone, MaskableConfig, ModelConfig, Output
from sdsp.models.rows import Rows

__all__ = ["Backbone", "MaskableConfig", "ModelConfig", "Output", "Rows"]
