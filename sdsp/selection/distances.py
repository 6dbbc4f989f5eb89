"""How far apart domains are, judged from a batch's representations h^d [H, B_d]."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from sdsp.plugins import Registry

# Points whose coordinates all lie this close together say nothing about their domain.
_COLLAPSE_SPREAD = 1e-3


def nearest_point_distances(points: Tensor) -> Tensor:
    """[D, M, H] to [D, D]: the mean distance from a's points to b's nearest (Definition 2).

    Between two domains, it is NaN if either has collapsed.
    """
    # cdist's default shortcut through a matrix product loses small distances.
    exact = "donot_use_mm_for_euclid_dist"
    rows = [torch.cdist(own[None], points, compute_mode=exact).amin(2).mean(1) for own in points]
    collapsed = (points.amax(2) - points.amin(2)).amax(1) < _COLLAPSE_SPREAD
    undefined = collapsed[:, None] | collapsed
    return torch.stack(rows).masked_fill(undefined, torch.nan).fill_diagonal_(0)


class Measure(nn.Module):
    """Sums each domain up in a few points. Here it is one, the mean: the `average` ablation."""

    registry: ClassVar[Registry[type["Measure"]]] = Registry()  # those of plug-ins
    unreliable: Sequence[int] = ()  # domains whose distances cannot be trusted
    loss_weight = 1.0

    def __init_subclass__(cls, name: str | None = None) -> None:
        super().__init_subclass__()
        if name:
            Measure.registry.add(name, cls)

    def __init__(self, quotas: Sequence[int]) -> None:
        """`quotas` are the rows that each domain has in every batch."""
        super().__init__()

    def forward(self, hidden: Sequence[Tensor]) -> tuple[list[Tensor], Tensor | None]:
        """Each domain's points [H, M], and a loss to train on."""
        return [h.mean(1, keepdim=True) for h in hidden], None

    def learns_at(self, steps_left: int, sparingly: bool) -> bool:
        """Whether it needs a batch whose points nothing will read."""
        return type(self) is not Measure

    def distances(self, points: Tensor) -> Tensor:
        """[D, M, H] to [D, D], from each row's domain to each column's; NaN where undefined."""
        return nearest_point_distances(points)
