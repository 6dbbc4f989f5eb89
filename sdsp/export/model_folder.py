"""A copy of a model, which `sdsp.load` opens."""

from pathlib import Path

from sdsp.training.saved import Model, model_files


def write_model(model: Model, folder: Path) -> None:
    folder.mkdir(parents=True)
    # From memory, since a sweep that is still running deletes a winner once it is beaten.
    for name, content in model_files(model.config, model.encoder, model.weights).items():
        (folder / name).write_bytes(content)
