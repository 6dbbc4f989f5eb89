"""What the training loop needs of a network, whatever its task."""

import torch
from torch import Tensor, nn

from sdsp.models.embeddings import Embeddings
from sdsp.models.mask import DomainMask

Weights = dict[str, Tensor]
_MASK_KEY = "mask"


class Trainable(nn.Module):
    features: Embeddings
    mask: DomainMask
    training_dtype = torch.float32  # scoring is always in float32

    @property
    def device(self) -> torch.device:
        return self.features.table.device

    @property
    def signed_mix(self) -> bool:
        """Whether the representations that selection reads can be negative."""
        return False

    @property
    def unaveraged(self) -> set[str]:
        return set()

    def table_first(self) -> list[nn.Parameter]:
        """Its parameters, with the embeddings where the optimisers expect them."""
        return sorted(self.parameters(), key=lambda own: own is not self.features.table)

    def snapshot(self) -> Weights:
        """A copy of the weights together with the mask they were trained under."""
        weights = {name: tensor.clone() for name, tensor in self.state_dict().items()}
        return weights | {_MASK_KEY: torch.tensor(self.mask.selected)}

    def restore(self, weights: Weights) -> None:
        self.load_state_dict({k: v for k, v in weights.items() if k != _MASK_KEY})
        self.mask.select(weights[_MASK_KEY].cpu().numpy(), self.device)
