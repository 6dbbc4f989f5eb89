"""A model folder: JSON and safetensors, so that opening one runs no code."""

import json
import logging
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.torch
import torch

from sdsp.columns.chunk import Chunk
from sdsp.config import Settings
from sdsp.data.encoder import UNKNOWN_DOMAIN, Encoder, ScoringCounts, quoted
from sdsp.errors import InputError
from sdsp.models import backbones, model_of
from sdsp.models.network import Network
from sdsp.models.trainable import Trainable, Weights
from sdsp.plugins import BACKBONE_HASH, plugin_of
from sdsp.protocols.task import RANKING, task_of
from sdsp.serving.integrity import DAMAGE, ENCODER_FILE, checksum, verified
from sdsp.tasks.click.migrations import old_fallback, upgraded
from sdsp.tasks.click.scoring import logits_for, shape_of
from sdsp.tasks.ranking.catalogue import CATALOGUE_FILE
from sdsp.training.results import MODEL_FILE

FORMAT = 6
NOT_RANKING = "Top items take a model that was trained with data.task=ranking."
PLUGIN_FILE = "plugin.py"  # a copy for the user, which opening the model never runs

log = logging.getLogger(__name__)


def model_files(
    settings: Settings, encoder: Encoder, weights: Sequence[Weights], fallback: int
) -> dict[str, bytes]:
    """The folder's files by name, given each domain's weights. MODEL_FILE comes last.

    Unknown domains are scored with the weights of the domain `fallback`.
    """
    distinct = {id(own): own for own in weights}
    names = {key: f"weights-{number}.safetensors" for number, key in enumerate(distinct)}
    files = {
        names[key]: safetensors.torch.save({name: tensor.cpu() for name, tensor in own.items()})
        for key, own in distinct.items()
    }
    description = {
        "format": FORMAT,
        "config": settings,
        "weights": {d: names[id(own)] for d, own in zip(encoder.domains, weights, strict=True)},
        "fallback": encoder.domains[fallback],
        "checksums": {name: checksum([content]) for name, content in files.items()},
    }
    if plugin := plugin_of(model_of(settings)):
        files[PLUGIN_FILE] = plugin.source
    return files | {
        ENCODER_FILE: encoder.json.encode(),
        MODEL_FILE: json.dumps(description, indent=2).encode(),
    }


def damaged(folder: Path, error: Exception) -> InputError:
    return InputError(
        f"Cannot open the model in {folder}: {error}. Run the command that wrote it again, which "
        "replaces a damaged model."
    )


class Model:
    """A trained model that scores raw rows on the CPU."""

    def __init__(self, folder: Path) -> None:
        try:
            description = json.loads((folder / MODEL_FILE).read_bytes())
            if description["format"] > FORMAT:
                raise InputError(f"{folder} was written by a newer sdsp. Upgrade to open it.")
            self.encoder = Encoder.from_json((folder / ENCODER_FILE).read_bytes())
            names = [description["weights"][domain] for domain in self.encoder.domains]
            loaded = {
                name: safetensors.torch.load_file(verified(folder, name, description))
                for name in set(names)
            }
        except InputError:
            raise
        except (*DAMAGE, KeyError) as error:
            raise damaged(folder, error) from error
        self.folder = folder
        self.plan: str | None = None  # of the sweep folder that it was taken from
        self.config: Settings = description["config"]
        self._check_plugin()
        number = self.encoder.domains.index
        lenders = old_fallback(self.config, names, list(map(number, self.domains)))
        if task_of(self.config) is not RANKING:
            loaded = {name: upgraded(own, lenders, len(names)) for name, own in loaded.items()}
        self.weights = [loaded[name] for name in names]
        self.fallback = number(description["fallback"]) if "fallback" in description else lenders[0]
        self.served = [*self.weights, self.weights[self.fallback]]  # by `Rows.counts`
        with torch.random.fork_rng([]):
            self.network: Any = self._new_network()
        self._scoring = threading.Lock()  # domains take turns in the one network
        self._by_domain = self.served if len(loaded) > 1 else []
        self.network.restore(self.weights[0])

    def _new_network(self) -> Trainable:
        if task_of(self.config) is RANKING:
            raise InputError(
                f"{self.folder} is a ranking model. It needs its {CATALOGUE_FILE}, and sdsp.load."
            )
        return Network(self.config, shape_of(self.encoder))

    def files(self) -> dict[str, bytes]:
        """From memory, since a sweep that is still running deletes a winner once it is beaten."""
        return model_files(self.config, self.encoder, self.weights, self.fallback)

    def _check_plugin(self) -> None:
        if wanted := self.config.get(BACKBONE_HASH):
            name = self.config["model.backbone"]
            plugin = plugin_of(backbones()[name]) if name in backbones() else None
            if not plugin or plugin.hash != wanted:
                raise InputError(
                    f"The backbone {name!r} needs the plug-in that it was trained with"
                    f"{f', and {plugin.name} has changed since' if plugin else ''}. Name that file "
                    f"with --plugin. If you trust it, there is a copy: {self.folder / PLUGIN_FILE}"
                )

    @property
    def domains(self) -> list[str]:
        """Those it was trained on."""
        return list(self.config.get("training.domains") or self.encoder.domains)

    @property
    def scored(self) -> list[int]:
        """The places in `served` that are in use: those domains', and the fallback's."""
        return [*map(self.encoder.domains.index, self.domains), len(self.encoder.domains)]

    def score(self, rows: pd.DataFrame) -> pd.Series:
        """For each row, the probability of a positive label, or a ranking model's score."""
        if not isinstance(rows, pd.DataFrame):
            raise InputError(f"score takes a pandas DataFrame, not a {type(rows).__name__}.")
        counts = ScoringCounts()
        scores = self.score_rows(rows, counts)
        if unknown := counts[UNKNOWN_DOMAIN]:
            names = quoted(counts.unknown_domains)
            log.warning("%s of %s rows are %s: %s.", unknown, len(rows), UNKNOWN_DOMAIN, names)
        return pd.Series(scores, rows.index, name="score")

    def top(self, users: object, domain: str, k: int = 10) -> pd.DataFrame:
        raise InputError(NOT_RANKING)

    def _check_trained(self, domains: np.ndarray) -> None:
        for domain in (self.encoder.domains[number] for number in domains):
            if domain not in self.domains:
                raise InputError(f"This model was trained without the domain {domain!r}.")

    def score_rows(
        self, rows: pd.DataFrame | Chunk, counts: ScoringCounts | None = None
    ) -> np.ndarray:
        encoded, order = self.encoder.encode(rows, counts)
        self._check_trained(np.flatnonzero(encoded.counts[:-1]))
        with self._scoring:
            logits = logits_for(self.network, encoded, self._by_domain)
        scores = np.empty(len(rows))
        scores[order] = torch.from_numpy(logits).double().sigmoid().numpy()
        return scores
