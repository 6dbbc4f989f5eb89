"""A copy of a model, which `sdsp.load` opens."""

from pathlib import Path

from sdsp.training.saved import Model, model_files


def write_model(model: Model, folder: Path, data_settings: bool = True) -> None:
    """Scoring reads no `data.*` setting, and those name paths on the machine that trained."""
    config = {k: v for k, v in model.config.items() if data_settings or not k.startswith("data.")}
    folder.mkdir(parents=True)
    # From memory, since a sweep that is still running deletes a winner once it is beaten.
    for name, content in model_files(config, model.encoder, model.weights).items():
        (folder / name).write_bytes(content)
