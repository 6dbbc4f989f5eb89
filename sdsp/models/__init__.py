"""Backbones, one per file. A file here that subclasses `Backbone` is found without more ado."""

import importlib
import pkgutil

from sdsp.models.backbone import Backbone, MaskableConfig, ModelConfig, Output
from sdsp.models.rows import Rows

__all__ = ["Backbone", "MaskableConfig", "ModelConfig", "Output", "Rows", "backbones"]


def backbones() -> dict[str, type[Backbone]]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return dict(Backbone.registry)
