"""Backbones, one per file. A file here that subclasses `Backbone` is found without more ado."""

import importlib
import pkgutil

from sdsp.models.backbone import Backbone


def backbones() -> dict[str, type[Backbone]]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return dict(Backbone.registry)
