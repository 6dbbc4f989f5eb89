"""Training the embedding that unknown ids share, by hiding known ones at random."""

import numpy as np
import torch
from torch import Tensor

from sdsp.data.dataset import Dataset
from sdsp.models.scoring import as_tensor

_MANY_VALUES = 100  # a column with fewer seldom meets a new one


class IdDropout:
    def __init__(self, share: float, data: Dataset, seed: int) -> None:
        schema = data.encoder.schema
        self._share, self._seed = share, seed
        self._columns = [
            schema.id_columns[name].start
            for name, table in schema.embeddings.items()
            if share and not table.pooled and table.size > _MANY_VALUES
        ]

    def hide(self, ids: Tensor, drawn_before: int) -> None:
        """In place. A resumed training hides the same, though it draws rows in other portions."""
        if not self._columns:
            return
        bits = np.random.PCG64(self._seed).advance(drawn_before * len(self._columns))
        kept = np.random.Generator(bits).random((len(ids), len(self._columns))) >= self._share
        ids[:, self._columns] *= as_tensor(kept, ids.device).to(torch.int32)
