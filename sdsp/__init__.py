"""Multi-domain recommenders that learn which domains to learn from.

Each name is imported on first use, so `import sdsp` does not wait for torch, Ray or MLflow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sdsp.errors import InputError, SdspError
from sdsp.version import __version__

_MODULES = {
    "Model": "sdsp.training.saved",
    "Result": "sdsp.analysis.result",
    "demo": "sdsp.api.sweep",
    "load": "sdsp.api.reading",
    "read": "sdsp.api.reading",
    "status": "sdsp.api.status",
    "sweep": "sdsp.api.sweep",
    "train": "sdsp.api.train",
    "ui": "sdsp.api.ui",
}
__all__ = [
    "InputError",
    "Model",
    "Result",
    "SdspError",
    "__version__",
    "demo",
    "load",
    "read",
    "status",
    "sweep",
    "train",
    "ui",
]

if TYPE_CHECKING:
    from sdsp.analysis.result import Result
    from sdsp.api.reading import load, read
    from sdsp.api.status import status
    from sdsp.api.sweep import demo, sweep
    from sdsp.api.train import train
    from sdsp.api.ui import ui
    from sdsp.training.saved import Model
else:
    # `sweep` is both a function and a subpackage. Python binds a subpackage to its name only the
    # first time it is imported, so do that now and leave the name to the function.
    import_module("sdsp.sweep")
    del globals()["sweep"]

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'sdsp' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__
