"""Multi-domain recommenders that learn which domains to learn from.

`__init__.pyi` lists the public names. Each is imported on first use, so `import sdsp` does not
wait for torch, Ray or MLflow.
"""

from importlib import import_module
from typing import Any

import lazy_loader

_import, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# `export` is both a function and a subpackage. Python binds a subpackage to its name only the
# first time it is imported, so do that now and leave the name to the function.
_EXPORT_PACKAGE = import_module("sdsp.export")
del globals()["export"]


def __getattr__(name: str) -> Any:
    found = _import(name)
    if name == "export":  # so that `sdsp.export.onnx_inputs` is found too
        found.__dict__ = vars(_EXPORT_PACKAGE)
    return found
