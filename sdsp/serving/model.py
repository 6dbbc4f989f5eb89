"""A saved model, whatever its task."""

import json
import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import safetensors.torch
import torch

from sdsp.columns.chunk import Chunk
from sdsp.config import Settings
from sdsp.config.identity import read_config
from sdsp.data.encoder import UNKNOWN_DOMAIN, Encoder, ScoringCounts, quoted
from sdsp.errors import InputError
from sdsp.models.trainable import Trainable, Weights
from sdsp.plugins import BACKBONE_HASH, plugin_of
from sdsp.serving.model_folder import (
    DAMAGE,
    ENCODER_FILE,
    FORMAT,
    MODEL_FILE,
    PLUGIN_FILE,
    model_files,
    verified,
)
from sdsp.serving.new_events import EventCounts, with_events

UNSCORED = "without a score, for an unknown "  # begins the reason for which such rows are counted
_NO_TOP = "Top items take a model that was trained with data.task=ranking."

log = logging.getLogger(__name__)


def open_folder(folder: Path) -> "Model":
    with reading(folder):
        description = json.loads((folder / MODEL_FILE).read_bytes())
        if description["format"] > FORMAT:
            raise InputError(f"{folder} was written by a newer sdsp. Upgrade to open it.")
        task = read_config(description["config"]).task
    return task.model_class(folder, description)


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*DAMAGE, KeyError) as error:
        raise InputError(
            f"Cannot open the model in {folder}: {error}. Run the command that wrote it again, "
            "which replaces a damaged model."
        ) from error


class Model(ABC):
    """A trained model that scores raw rows on the CPU."""

    has_fallback: ClassVar[bool] = False  # whether it scores the rows of unknown domains
    has_onnx: ClassVar[bool] = False
    network: Any
    events: EventCounts | None = None  # of those that it was last given

    def __init__(self, folder: Path, description: dict[str, Any]) -> None:
        self.folder, self.trial_config = folder, read_config(description["config"])
        self.plan: str | None = None  # of the sweep folder that it was taken from
        with reading(folder):
            self.encoder = Encoder.from_json((folder / ENCODER_FILE).read_bytes())
            names = [description["weights"][domain] for domain in self.encoder.domains]
            loaded = {
                name: safetensors.torch.load_file(verified(folder, name, description))
                for name in set(names)
            }
        self._check_plugin()
        self.weights = [loaded[name] for name in names]
        self.fallback = self.encoder.domains.index(description.get("fallback", self.domains[0]))
        self._migrate(description)
        self.served = [*self.weights, self.weights[self.fallback]]  # by `EncodedRows.counts`
        with torch.random.fork_rng([]):
            self.network = self._new_network()
        self._scoring = threading.Lock()  # domains take turns in the one network
        self._by_domain: list[Weights] = self.served if len(loaded) > 1 else []
        self.network.restore(self.weights[0])

    def _migrate(self, description: dict[str, Any]) -> None:  # noqa: B027
        """Bring the weights and the fallback of an older format up to date."""

    @abstractmethod
    def _new_network(self) -> Trainable: ...

    @abstractmethod
    def score_rows(
        self, rows: pd.DataFrame | Chunk, counts: ScoringCounts | None = None
    ) -> np.ndarray: ...

    @property
    def config(self) -> Settings:
        """The settings that it was trained with."""
        return dict(self.trial_config)

    @property
    def domains(self) -> list[str]:
        """Those it was trained on."""
        return list(self.trial_config.trained(self.encoder.domains))

    @property
    def scored(self) -> list[int]:
        """The places in `served` that are in use: those domains', and the fallback's."""
        return [*map(self.encoder.domains.index, self.domains), len(self.encoder.domains)]

    def files(self) -> dict[str, bytes]:
        """From memory, since a sweep that is still running deletes a winner once it is beaten."""
        return model_files(self.trial_config, self.encoder, self.weights, self.fallback)

    def with_events(self, events: pd.DataFrame | Iterable[Chunk]) -> Self:
        """A copy whose history also has these labelled rows. Its weights are the same."""
        if isinstance(events, str | Path):
            raise InputError("with_events takes a DataFrame. For a file, use load(events=FILE).")
        model, parts = copy(self), [events] if isinstance(events, pd.DataFrame) else events
        model.encoder, model.events = with_events(self.encoder, parts)
        return model

    def reading_times(self, form: str) -> Self:
        """A copy for rows whose times are written otherwise than its log's were."""
        model, schema = copy(self), self.encoder.schema
        if schema.history:
            schema = replace(schema, history=replace(schema.history, time_format=form))
            model.encoder = replace(self.encoder, schema=schema)
        return model

    def score(self, rows: pd.DataFrame) -> pd.Series:
        """For each row, the probability of a positive label, or a ranking model's score."""
        if not isinstance(rows, pd.DataFrame):
            raise InputError(f"score takes a pandas DataFrame, not a {type(rows).__name__}.")
        counts = ScoringCounts()
        scores = self.score_rows(rows, counts)
        if unknown := counts[UNKNOWN_DOMAIN]:
            names = quoted(counts.unknown_domains)
            log.warning("%s of %s rows are %s: %s.", unknown, len(rows), UNKNOWN_DOMAIN, names)
        if drift := [f"{n:,} {why}" for why, n in (+counts).items() if why != UNKNOWN_DOMAIN]:
            log.warning("Of %s rows, scored %s.", f"{len(rows):,}", "; ".join(drift))
        series = pd.Series(scores, rows.index, name="score")
        series.attrs["noted"] = dict(+counts)
        return series

    def top(self, users: object, domain: str, k: int = 10) -> pd.DataFrame:
        raise InputError(_NO_TOP)

    def best_items(
        self, chunk: Chunk, k: int, counts: ScoringCounts
    ) -> tuple[np.ndarray, pa.Table]:
        raise InputError(_NO_TOP)

    def _check_plugin(self) -> None:
        config = self.trial_config
        if wanted := config.get(BACKBONE_HASH):
            plugin = config.backbone in config.task.models and plugin_of(config.model_class)
            if not plugin or plugin.hash != wanted:
                raise InputError(
                    f"The backbone {config.backbone!r} needs the plug-in that it was trained with"
                    f"{f', and {plugin.name} has changed since' if plugin else ''}. Name that file "
                    f"with --plugin. If you trust it, there is a copy: {self.folder / PLUGIN_FILE}"
                )

    def _check_trained(self, domains: np.ndarray) -> None:
        for domain in (self.encoder.domains[number] for number in domains):
            if domain not in self.domains:
                raise InputError(f"This model was trained without the domain {domain!r}.")
