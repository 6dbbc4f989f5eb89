"""A saved click model, which gives each row a probability."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from sdsp.columns.chunk import Chunk
from sdsp.data.encoder import ScoringCounts
from sdsp.models.network import Network
from sdsp.models.scoring import logits_for, shape_of
from sdsp.serving.model import Model, reading
from sdsp.serving.model_folder import model_files
from sdsp.tasks.click.histories import histories_in, holding
from sdsp.tasks.click.migrations import old_fallback, upgraded


class ClickModel(Model):
    has_fallback = has_onnx = True

    def _migrate(self, description: dict[str, Any]) -> None:
        if "fallback" not in description:
            files = [description["weights"][domain] for domain in self.encoder.domains]
            lenders = old_fallback(self.trial_config, files, self.scored[:-1])
            each = dict(zip(files, self.weights, strict=True))
            each = {file: upgraded(own, lenders, len(files)) for file, own in each.items()}
            self.weights, self.fallback = [each[file] for file in files], lenders[0]

    def _new_network(self) -> Network:
        if settings := self.encoder.schema.history:
            with reading(self.folder):
                self.encoder = replace(self.encoder, histories=histories_in(self.served, settings))
        return Network(self.trial_config, shape_of(self.encoder))

    def files(self) -> dict[str, bytes]:
        """New events are folded in, so that the model grows only with its ids."""
        histories = self.encoder.histories
        folded = {own: own.folded() if self.events else own for own in set(histories)}
        weights = holding(self.weights, [folded[own] for own in histories])
        return model_files(self.trial_config, self.encoder, weights, self.fallback)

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
