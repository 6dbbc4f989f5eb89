"""`export`: a trained model in the forms that other programs score with."""

from dataclasses import dataclass
from pathlib import Path

from sdsp.api.load import Rows, load
from sdsp.errors import InputError
from sdsp.export.destination import replacing
from sdsp.export.mlflow_model import write_mlflow_model
from sdsp.export.model_folder import write_model
from sdsp.export.onnx_file import write_onnx
from sdsp.files import is_url
from sdsp.serving.model import Model
from sdsp.serving.model_folder import MODEL_FILE

EXPORT_FOLDER = "export"


@dataclass(frozen=True)
class Exported:
    model: Path  # a folder for `sdsp.load`
    mlflow: Path  # a folder for `mlflow models serve`
    onnx: Path | None  # a file; None for a ranking model
    plan: str | None  # whose model it is; None if it came from a model folder

    def to_dict(self) -> dict[str, str]:
        """What `--json` prints."""
        return {name: str(value) for name, value in vars(self).items() if value}


def export(
    folder: str | Path,
    *,
    out: str | Path | None = None,
    plan: str | None = None,
    plugin: str | Path | None = None,
    events: Rows | None = None,
) -> Exported:
    """Write a model folder, an MLflow model and, for clicks, an ONNX file.

    The data is not read.

    Args:
        folder: the `out` of a sweep or a training, or a model folder.
        out: a new or empty folder, or an earlier export; by default `export` in the folder.
        plan: whose model, if the folder has several plans; by default as in `load`.
        plugin: the file that defines its backbone, if that is your own.
        events: labelled rows that came after the model's log. The export's history has them too.
    """
    destination = _destination(folder, out)
    model = load(folder, plan=plan, plugin=plugin, events=events)
    with replacing(destination) as draft:
        drafted = _parts_of(draft, model)
        if drafted.onnx:
            write_onnx(model, drafted.onnx)
        write_model(model, drafted.model)
        write_mlflow_model(model, drafted.mlflow)
    return _parts_of(destination, model)


def _parts_of(folder: Path, model: Model) -> Exported:
    onnx = folder / "model.onnx" if model.has_onnx else None
    return Exported(folder / "model", folder / "mlflow", onnx, model.plan)


def _destination(folder: str | Path, out: str | Path | None) -> Path:
    if out and is_url(out):
        raise InputError("An export is written on this machine, so --out takes a path.")
    if out:
        return Path(out).expanduser().absolute()
    if is_url(folder):
        raise InputError("An export is written on this machine. Say where, with --out.")
    local = Path(folder).expanduser().absolute()
    if (local / MODEL_FILE).exists():
        raise InputError(f"{folder} is a model folder. Say where its export goes, with --out.")
    return local / EXPORT_FOLDER
