"""Multi-domain recommenders that learn which domains to learn from.

Each name is imported on first use, so `import sdsp` does not wait for torch, Ray or MLflow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sdsp.errors import InputError, SdspError
from sdsp.version import __version__

_MODULES = {
    "ClusterHealth": "sdsp.analysis.health",
    "Draft": "sdsp.drafting.draft",
    "ExhibitResult": "sdsp.analysis.paper.result",
    "Exported": "sdsp.api.export",
    "Job": "sdsp.api.job",
    "Model": "sdsp.training.saved",
    "OracleResult": "sdsp.analysis.oracle_result",
    "Prediction": "sdsp.api.predict",
    "Report": "sdsp.api.report",
    "Reproduction": "sdsp.api.reproduce",
    "Result": "sdsp.analysis.result",
    "cluster_check": "sdsp.api.cluster_check",
    "demo": "sdsp.api.demo",
    "export": "sdsp.api.export",
    "init": "sdsp.api.init",
    "job": "sdsp.api.job",
    "jobs": "sdsp.api.job",
    "load": "sdsp.api.reading",
    "oracle": "sdsp.api.oracle",
    "predict": "sdsp.api.predict",
    "read": "sdsp.api.reading",
    "report": "sdsp.api.report",
    "reproduce": "sdsp.api.reproduce",
    "status": "sdsp.api.status",
    "submit": "sdsp.api.submit",
    "sweep": "sdsp.api.sweep",
    "top": "sdsp.api.top",
    "train": "sdsp.api.train",
    "ui": "sdsp.api.ui",
}
__all__ = [
    "ClusterHealth",
    "Draft",
    "ExhibitResult",
    "Exported",
    "InputError",
    "Job",
    "Model",
    "OracleResult",
    "Prediction",
    "Report",
    "Reproduction",
    "Result",
    "SdspError",
    "__version__",
    "cluster_check",
    "demo",
    "export",
    "init",
    "job",
    "jobs",
    "load",
    "oracle",
    "predict",
    "read",
    "report",
    "reproduce",
    "status",
    "submit",
    "sweep",
    "top",
    "train",
    "ui",
]

if TYPE_CHECKING:
    from sdsp.analysis.health import ClusterHealth
    from sdsp.analysis.oracle_result import OracleResult
    from sdsp.analysis.paper.result import ExhibitResult
    from sdsp.analysis.result import Result
    from sdsp.api.cluster_check import cluster_check
    from sdsp.api.demo import demo
    from sdsp.api.export import Exported, export
    from sdsp.api.init import init
    from sdsp.api.job import Job, job, jobs
    from sdsp.api.oracle import oracle
    from sdsp.api.predict import Prediction, predict
    from sdsp.api.reading import load, read
    from sdsp.api.report import Report, report
    from sdsp.api.reproduce import Reproduction, reproduce
    from sdsp.api.status import status
    from sdsp.api.submit import submit
    from sdsp.api.sweep import sweep
    from sdsp.api.top import top
    from sdsp.api.train import train
    from sdsp.api.ui import ui
    from sdsp.drafting.draft import Draft
    from sdsp.training.saved import Model
else:
    # These are both functions and subpackages. Python binds a subpackage to its name only the
    # first time it is imported, so do that now and leave the name to the function.
    _PACKAGES = {name: import_module(f"sdsp.{name}") for name in ("export", "report", "sweep")}
    for _name in _PACKAGES:
        del globals()[_name]

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'sdsp' has no attribute {name!r}")
        found = getattr(import_module(_MODULES[name]), name)
        if name in _PACKAGES:  # so that `sdsp.report.text` is found too, whenever it is imported
            found.__dict__ = vars(_PACKAGES[name])
        return found

    def __dir__() -> list[str]:
        return __all__
