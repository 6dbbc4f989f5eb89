"""Users' own backbones and distance measures, from Python files that they name.

A file is run from its bytes, so the source that names a trial is the very source that workers run.
"""

import hashlib
import pkgutil
import sys
import traceback
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from sdsp.errors import InputError

T = TypeVar("T", bound=type)
BACKBONE_HASH, MEASURE_HASH = "model.source_hash", "selection.source_hash"
_PREFIX = "sdsp_plugin_"


class Plugin(NamedTuple):
    name: str  # of its file, for messages
    source: bytes

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.source.replace(b"\r\n", b"\n")).hexdigest()[:16]


_loaded: dict[str, Plugin] = {}  # by module


def load_plugin(path: str | Path) -> None:
    file = Path(path).expanduser()
    try:
        source = file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the plug-in {path}: {error.strerror}.") from error
    run_plugin(Plugin(str(file), source))


def run_plugin(plugin: Plugin) -> None:
    module = ModuleType(_PREFIX + plugin.hash)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    _loaded[module.__name__] = plugin
    try:
        exec(compile(plugin.source, plugin.name, "exec"), vars(module))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == plugin.name]
        place = plugin.name + "".join(lines[-1:])
        raise InputError(f"The plug-in {place}: {type(error).__name__}: {error}") from error


class Registry(Mapping[str, T]):
    """Classes by name. Those of sdsp's own are found by importing every module of a package."""

    def __init__(self, package: str | None = None, inside: str | None = None) -> None:
        """Where each is a package of its own, `inside` is the module there that defines it."""
        self._package, self._inside = package, f".{inside}" if inside else ""
        self._classes: dict[str, T] = {}

    def add(self, name: str, added: T) -> None:
        if not is_ours(added) and name in self and is_ours(self[name]):
            raise InputError(f"{name!r} is one of sdsp's own names. Choose another.")
        self._classes[name] = added

    def _found(self) -> dict[str, T]:
        if package := self._package:
            for module in pkgutil.iter_modules(import_module(package).__path__):
                if module.ispkg or not self._inside:
                    import_module(f"{package}.{module.name}{self._inside}")
            self._package = None
        return self._classes

    def __getitem__(self, name: str) -> T:
        return self._found()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._found()))

    def __len__(self) -> int:
        return len(self._found())


def plugin_of(defined: type) -> Plugin | None:
    """None for a class of sdsp's own."""
    if is_ours(defined):
        return None
    if defined.__module__ not in _loaded:
        raise InputError(
            f"Workers cannot get at the class {defined.__name__}. Define it in a file of its own, "
            "and name that file under `plugins`."
        )
    return _loaded[defined.__module__]


def without_hashes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """They name a trial, and set nothing."""
    return {k: v for k, v in settings.items() if k not in (BACKBONE_HASH, MEASURE_HASH)}


def is_ours(defined: type) -> bool:
    return defined.__module__.startswith("sdsp.")
