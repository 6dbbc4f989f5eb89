"""A saved model as an MLflow pyfunc, with sdsp's code and no pickle."""

import json
import logging
import os
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from sdsp.columns.mapping import ColumnMapping
from sdsp.data.encoder import Encoder
from sdsp.export import serving
from sdsp.export.model_folder import write_model
from sdsp.files import PACKAGE
from sdsp.serving.model import Model
from sdsp.version import __version__

_REQUIRED = (
    "lazy-loader",
    "mlflow",
    "numpy",
    "pandas",
    "platformdirs",
    "pyarrow",
    "safetensors",
    "torch",
)
_QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_UV_AUTO_DETECT": "false",  # or it copies files of any project in the working folder
}
_GAPS_IN_CSV = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}

log = logging.getLogger(__name__)


def write_mlflow_model(model: Model, folder: Path) -> None:
    with (
        patch.dict(os.environ, _QUIET),
        warnings.catch_warnings(),
        tempfile.TemporaryDirectory(dir=folder.parent) as aside,
    ):
        from mlflow.models import ModelSignature
        from mlflow.pyfunc import save_model
        from mlflow.types import Schema, TensorSpec

        write_model(model, data := Path(aside, "model"))
        inputs = Schema.from_json(json.dumps(_inputs(model.encoder)))
        required = [*_REQUIRED, *["numba"] * bool(model.encoder.histories)]
        # It asks for an example, which would put a row of the user's data into the export.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        save_model(
            str(folder),
            loader_module=serving.__name__,
            data_path=str(data),
            code_paths=[str(PACKAGE)],
            signature=ModelSignature(inputs, Schema([TensorSpec(np.dtype(float), [-1])])),
            # PyPI has no local versions, such as torch's +cpu.
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in required],
            metadata={"sdsp_version": __version__},
        )
    _warn_of_lost_words(model.encoder)


def _inputs(encoder: Encoder) -> list[dict[str, Any]]:
    """Every column that scoring can use, because MLflow drops those that are not listed.

    Only `string` stops the server from reading 00123 in a CSV as 123, and it still lets JSON
    numbers through. Numeric features are `any`, since `double` refuses 64-bit integers.
    """
    mapping = encoder.mapping or ColumnMapping()
    replaceable = {mapping.domain, *mapping.aliases, *(side.key for side in mapping.joins)}
    of_events = [*encoder.event_columns, serving.IS_EVENT] if encoder.histories else []
    untyped = {*encoder.numeric_columns, *encoder.time_columns, *of_events}
    return [
        {
            "name": name,
            "type": "any" if name in untyped else "string",
            "required": name in encoder.columns and name not in replaceable,
        }
        for name in dict.fromkeys([*encoder.columns, *encoder.optional_columns, *of_events])
    ]


def _warn_of_lost_words(encoder: Encoder) -> None:
    for name, values in [("domain", encoder.domains), *encoder.schema.vocabularies.items()]:
        if lost := _GAPS_IN_CSV.intersection(values):
            log.warning(
                "MLflow's server reads the %s %r as a gap in CSV, so send it JSON.", name, min(lost)
            )
