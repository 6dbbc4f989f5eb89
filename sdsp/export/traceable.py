"""A saved model as one module that can be traced: any number of rows, in any order."""

from copy import deepcopy
from typing import cast

import torch
from torch import Tensor, nn

from sdsp.export.onnx_inputs import domain_inputs
from sdsp.models.network import Network
from sdsp.serving.model import Model


class TraceableModel(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.networks = nn.ModuleDict()  # one for each checkpoint, however many domains keep it
        self._routes = {}
        names: dict[int, str] = {}
        self._inputs = domain_inputs(len(model.served)).tolist()
        for domain in model.scored:
            weights = model.served[domain]
            name = names.setdefault(id(weights), str(len(names)))
            if name not in self.networks:
                network = self.networks[name] = deepcopy(model.network)
                network.restore(weights)
            self._routes[domain] = name
        self.eval().requires_grad_(False)

    def forward(self, domain: Tensor, ids: Tensor, numbers: Tensor) -> Tensor:
        """Probabilities, with NaN for a row whose domain was left out of the training."""
        # A spare row comes first for every domain, since runtimes trip over an empty batch.
        ids, numbers = _with_spare_row(ids.long()), _with_spare_row(numbers)
        places, logits = [], []
        for number, name in self._routes.items():
            place = (domain == self._inputs[number]).nonzero().squeeze(1)
            rows = torch.cat([torch.zeros(1, dtype=torch.int64), place + 1])
            network = cast(Network, self.networks[name])
            places.append(place)
            logits.append(network.served(_taken(ids, rows), _taken(numbers, rows), number)[1:])
        scores = torch.full_like(domain, torch.nan, dtype=torch.float32)
        return scores.scatter(0, torch.cat(places), torch.cat(logits).sigmoid())


def _with_spare_row(columns: Tensor) -> Tensor:
    return nn.functional.pad(columns, (0, 0, 1, 0))


def _taken(columns: Tensor, rows: Tensor) -> Tensor:
    """With no columns, the graph does not read that input, and so does not ask for it."""
    return columns.index_select(0, rows) if columns.shape[1] else torch.zeros(rows.shape[0], 0)
