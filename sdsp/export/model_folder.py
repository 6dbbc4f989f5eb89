"""A copy of a model, which `sdsp.load` opens."""

from pathlib import Path

from sdsp.serving.model import Model


def write_model(model: Model, folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, content in model.files().items():
        (folder / name).write_bytes(content)
