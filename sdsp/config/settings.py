"""Dotted settings, and how a dataclass declares some.

Plain dataclasses let training do without a validation library. `sdsp.spec` checks values against
the types and limits that they declare.
"""

from collections.abc import Mapping
from dataclasses import MISSING, field, fields
from typing import Any, TypeVar

T = TypeVar("T")
Settings = dict[str, Any]
"""Dotted keys and their values, such as {"training.seed": 1}."""


def setting(default: T, *, task: str | None = None, **limits: float) -> T:
    """A field with bounds (gt, ge, lt, le). If a `task` is named, no other reads it."""
    return field(default=default, metadata={"limits": limits, "task": task})


def extra(default: T, **limits: float) -> T:
    """A setting that its default turns off. It then takes no part in a trial's name."""
    return field(default=default, metadata={"limits": limits, "extra": True})


def section(settings: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The settings under one prefix, without it."""
    prefix = f"{name}."
    return {k.removeprefix(prefix): v for k, v in settings.items() if k.startswith(prefix)}


def defaults_of(config: Any) -> Settings:
    """Of a dataclass."""
    return {
        own.name: own.default if own.default_factory is MISSING else own.default_factory()
        for own in fields(config)
    }
