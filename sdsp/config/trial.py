"""What one trial computes."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import cached_property
from typing import Any

from sdsp.config.sections import TrainingConfig
from sdsp.config.settings import Settings, defaults_of
from sdsp.plugins import BACKBONE_HASH, METHOD_HASH, Plugin, plugin_of
from sdsp.protocols.method import ChoosingMethod, Method
from sdsp.protocols.metric import Metric
from sdsp.protocols.task import Task

FOLD = "fold"  # no key of a spec: an oracle's trial trains on this `Fold`, and is judged on it


class TrialConfig(Mapping[str, Any]):
    """Typed sections, which also read as dotted keys. No default is left unsaid.

    It holds only plain values, so it can be read and sent to a worker without its plug-ins.
    """

    def __init__(self, task: Task, settings: Mapping[str, Any]) -> None:
        self.task = task
        self._values = {"selection.method": task.default_method, **settings}
        self._values.setdefault("model.backbone", task.default_backbone)
        for name, declared in self.sections().items():
            for key, default in defaults_of(declared).items():
                self._values.setdefault(f"{name}.{key}", default)

    def sections(self) -> dict[str, Any]:
        """The dataclass of each. A plug-in that is not loaded has the keys of its base class."""
        model = self.task.models.get(self.backbone, self.task.base_model)
        unloaded = ChoosingMethod if "selection.gate" in self._values else Method
        return {
            "model": model.Config,
            "selection": Method.registry.get(self.method_name, unloaded),
            "training": self.task.TrainingConfig,
        }

    @property
    def backbone(self) -> str:
        return str(self._values["model.backbone"])

    @property
    def method_name(self) -> str:
        return str(self._values["selection.method"])

    @property
    def fold(self) -> list[int] | None:
        return self._values.get(FOLD)

    @property
    def judged_on(self) -> str:
        """What people call the rows of its outcome's `test` scores."""
        return "judged" if self.fold else "test"

    @property
    def model_class(self) -> Any:
        return self.task.models[self.backbone]

    @property
    def model(self) -> Any:
        """An instance of the backbone's own `Config`."""
        return self._typed("model")

    @cached_property
    def method(self) -> Method:
        return self._typed("selection")  # type: ignore[no-any-return]

    @cached_property
    def training(self) -> TrainingConfig:
        return self._typed("training")  # type: ignore[no-any-return]

    @property
    def objective(self) -> Metric:
        return self.task.metrics[self.training.objective]

    def trained(self, domains: list[str]) -> list[str]:
        """Those of the data's domains that it trains on."""
        return self.training.domains or domains

    def plugins(self) -> dict[str, Plugin]:
        """Those that it runs, by the key that holds each one's hash."""
        classes = {BACKBONE_HASH: self.model_class, METHOD_HASH: self.method.defining_class()}
        return {key: plugin for key, own in classes.items() if (plugin := plugin_of(own))}

    def _typed(self, name: str) -> Any:
        declared = self.sections()[name]
        given = {own.name: f"{name}.{own.name}" for own in fields(declared)}
        return declared(**{field: self[key] for field, key in given.items() if key in self})

    def __or__(self, changes: Settings) -> "TrialConfig":
        return TrialConfig(self.task, self._values | changes)

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    @cached_property
    def _text(self) -> str:
        return json.dumps(self._values, sort_keys=True)

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return (
            self._text == other._text if isinstance(other, TrialConfig) else self._values == other
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return TrialConfig, (self.task, self._values)

    def __repr__(self) -> str:
        return f"TrialConfig({self._values})"
