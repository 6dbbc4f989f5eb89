"""An MLflow model, written without importing MLflow and so without waking its telemetry."""

import json
import logging
import platform
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from sdsp.columns.mapping import ColumnMapping
from sdsp.data.encoder import Encoder
from sdsp.export import serving
from sdsp.export.model_folder import write_model
from sdsp.files import PACKAGE
from sdsp.serving.model import Model
from sdsp.version import __version__

_REQUIRED = ("lazy-loader", "mlflow", "numpy", "pandas", "pyarrow", "safetensors", "torch")
_SCORES = [{"type": "tensor", "tensor-spec": {"dtype": "float64", "shape": [-1]}}]
_GAPS_IN_CSV = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}

log = logging.getLogger(__name__)


def write_mlflow_model(model: Model, folder: Path) -> None:
    write_model(model, folder / "data")
    for source in [*PACKAGE.rglob("*.py"), PACKAGE / "__init__.pyi"]:
        target = folder / "code/sdsp" / source.relative_to(PACKAGE)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    # PyPI has no local versions, such as torch's +cpu.
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in _REQUIRED]
    (folder / "requirements.txt").write_text("".join(f"{pin}\n" for pin in pins))
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    for name, document in _documents(model.encoder, pins).items():
        yaml.dump(document, folder / name)
    _warn_of_lost_words(model.encoder)


def _documents(encoder: Encoder, pins: list[str]) -> dict[str, Any]:
    python = platform.python_version()
    pyfunc = {
        "loader_module": serving.__name__,
        "code": "code",
        "data": "data",
        "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        "python_version": python,
    }
    return {
        "MLmodel": {
            "flavors": {"python_function": pyfunc},
            "signature": {"inputs": json.dumps(_inputs(encoder)), "outputs": json.dumps(_SCORES)},
            "mlflow_version": version("mlflow"),
            "metadata": {"sdsp_version": __version__},
        },
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": ["-r requirements.txt"],
        },
        "conda.yaml": {
            "name": "sdsp-model",
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": pins}],
        },
    }


def _inputs(encoder: Encoder) -> list[dict[str, Any]]:
    """Every column that scoring can use, because MLflow drops those that are not listed.

    Only `string` stops the server from reading 00123 in a CSV as 123, and it still lets JSON
    numbers through. Numeric features are `any`, since `double` refuses 64-bit integers.
    """
    recipe = encoder.mapping or ColumnMapping()
    replaceable = {recipe.domain, *recipe.aliases, *(side.key for side in recipe.joins)}
    return [
        {
            "name": name,
            "type": "any" if name in encoder.numeric_columns else "string",
            "required": name in encoder.columns and name not in replaceable,
        }
        for name in dict.fromkeys([*encoder.columns, *encoder.optional_columns])
    ]


def _warn_of_lost_words(encoder: Encoder) -> None:
    for name, values in [("domain", encoder.domains), *encoder.schema.vocabularies.items()]:
        if lost := _GAPS_IN_CSV.intersection(values):
            log.warning(
                "MLflow's server reads the %s %r as a gap in CSV, so send it JSON.", name, min(lost)
            )
