"""Running a network over encoded rows."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sdsp.data.encoder import EncodedRows, Encoder
from sdsp.models.network import Network, Shape
from sdsp.models.trainable import Weights

_CHUNK_ROWS = 4096


def shape_of(encoder: Encoder) -> Shape:
    schema, domains = encoder.schema, len(encoder.domains)
    fields = list(schema.embeddings)
    sequences = [
        (fields.index(name), fields.index(table.shares), schema.id_columns[name])
        for name, table in schema.embeddings.items()
        if table.shares
    ]
    pooled = schema.pooled_slots, fields, schema.weighted
    return Shape(schema.table_sizes, schema.widths[1], domains, *pooled, sequences)


def as_tensor(array: np.ndarray, device: torch.device) -> Tensor:
    """No copy on a CPU, so the workers of a node share the arrays in Ray's object store."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(array).to(device)


@torch.no_grad()
def logits_for(network: Network, rows: EncodedRows, weights: Sequence[Weights] = ()) -> np.ndarray:
    """Scores with the network as it is or, if given, with each domain's own weights.

    A further count after the domains' is of rows for the fallback.
    """
    network.eval()
    counts = rows.counts.tolist()
    ids = as_tensor(rows.ids, network.device).split(counts)
    numbers = as_tensor(rows.numbers, network.device).split(counts)
    logits = [torch.empty(0, device=network.device)]
    loaded = None
    for domain in np.flatnonzero(counts).tolist():
        if weights and weights[domain] is not loaded:
            network.restore(loaded := weights[domain])
        for start in range(0, counts[domain], _CHUNK_ROWS):
            own_ids, own_numbers = (
                own[domain][start : start + _CHUNK_ROWS] for own in (ids, numbers)
            )
            logits.append(network.served(own_ids, own_numbers, domain, len(own_ids)))
    return torch.cat(logits).cpu().numpy()
