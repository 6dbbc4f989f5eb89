"""What each id of two fields has met in the training rows, as a few numbers. Labels play no part.

Users who saw the same items get similar vectors, as do items that the same users saw. The vectors
are the leading singular vectors of the table of who met what.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_PRIOR_MEETINGS = 5  # so that an id seen once does not weigh as much as one seen often
_SPARE_VECTORS, _POWER_ITERATIONS = 16, 3


def histories(pairs: np.ndarray, sizes: Sequence[int], rank: int) -> Tensor:
    """From ids [rows, 2] to [sum(sizes), rank]: unit vectors, and zeros for an id without rows."""
    keys = np.sort(pairs[:, 0].astype(np.int64) * sizes[1] + pairs[:, 1])
    first, second = np.divmod(keys[np.diff(keys, prepend=-1) > 0], sizes[1])
    met = np.bincount(first, minlength=sizes[0]), np.bincount(second, minlength=sizes[1])
    weights = ((met[0][first] + _PRIOR_MEETINGS) * (met[1][second] + _PRIOR_MEETINGS)) ** -0.5
    turned = np.argsort(second, kind="stable")
    table = _sparse(met[0], second, weights, sizes)
    transposed = _sparse(met[1], first[turned], weights[turned], sizes[::-1])
    # One seed for all, so that a training's own seed changes nothing about its inputs.
    width, random = min(rank + _SPARE_VECTORS, *sizes), torch.Generator().manual_seed(0)
    basis = torch.linalg.qr(table @ torch.randn(sizes[1], width, generator=random)).Q
    for _ in range(_POWER_ITERATIONS):
        basis = torch.linalg.qr(table @ (transposed @ basis.contiguous())).Q
    right, strengths, turn = torch.linalg.svd(transposed @ basis.contiguous(), full_matrices=False)
    # The strongest only measures popularity, and would drown the rest.
    strengths = strengths.clamp(max=strengths[:2].min())
    vectors = (torch.cat([basis @ turn.T, right]) * strengths)[:, :rank]
    vectors = torch.nn.functional.normalize(vectors) * torch.tensor(np.hstack(met) > 0)[:, None]
    return torch.nn.functional.pad(vectors, (0, rank - vectors.shape[1]))


def _sparse(
    lengths: np.ndarray, columns: np.ndarray, values: np.ndarray, shape: Sequence[int]
) -> Tensor:
    parts = np.append(0, lengths.cumsum()), columns, values.astype(np.float32)
    starts, places, entries = map(torch.from_numpy, parts)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(starts, places, entries, [*shape], check_invariants=False)
