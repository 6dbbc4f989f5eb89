"""Multi-domain recommenders that learn which domains to learn from.

Each name is imported on first use, so `import sdsp` does not wait for torch, Ray or MLflow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sdsp.errors import InputError, SdspError
from sdsp.version import __version__

_MODULES = {
    "Model": "sdsp.training.saved",
    "OracleResult": "sdsp.analysis.oracle_result",
    "Report": "sdsp.api.report",
    "Result": "sdsp.analysis.result",
    "demo": "sdsp.api.demo",
    "load": "sdsp.api.reading",
    "oracle": "sdsp.api.oracle",
    "read": "sdsp.api.reading",
    "report": "sdsp.api.report",
    "status": "sdsp.api.status",
    "sweep": "sdsp.api.sweep",
    "train": "sdsp.api.train",
    "ui": "sdsp.api.ui",
}
__all__ = [
    "InputError",
    "Model",
    "OracleResult",
    "Report",
    "Result",
    "SdspError",
    "__version__",
    "demo",
    "load",
    "oracle",
    "read",
    "report",
    "status",
    "sweep",
    "train",
    "ui",
]

if TYPE_CHECKING:
    from sdsp.analysis.oracle_result import OracleResult
    from sdsp.analysis.result import Result
    from sdsp.api.demo import demo
    from sdsp.api.oracle import oracle
    from sdsp.api.reading import load, read
    from sdsp.api.report import Report, report
    from sdsp.api.status import status
    from sdsp.api.sweep import sweep
    from sdsp.api.train import train
    from sdsp.api.ui import ui
    from sdsp.training.saved import Model
else:
    # These are both functions and subpackages. Python binds a subpackage to its name only the
    # first time it is imported, so do that now and leave the name to the function.
    for _name in ("report", "sweep"):
        import_module(f"sdsp.{_name}")
        del globals()[_name]

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'sdsp' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__
