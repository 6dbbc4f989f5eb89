"""Backbones, one per file. A file here that subclasses `Backbone` is found without more ado."""

from collections.abc import Mapping
from typing import Any

from sdsp.models.backbone import Backbone, MaskableConfig, ModelConfig, Output
from sdsp.models.rankers import RANKERS
from sdsp.models.rows import Rows
from sdsp.protocols.task import RANKING, task_of

__all__ = ["Backbone", "MaskableConfig", "ModelConfig", "Output", "Rows", "backbones"]


def backbones() -> dict[str, type[Backbone]]:
    return dict(Backbone.registry)


def models_for(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """The classes that `model.backbone` can name in these settings' task."""
    return RANKERS if task_of(settings) is RANKING else backbones()


def model_of(settings: Mapping[str, Any]) -> Any:
    return models_for(settings)[settings["model.backbone"]]
