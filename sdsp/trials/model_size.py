"""The bytes that a click model or a ranker takes, found without making a large one."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.graph import saved_tensors_hooks
from torch.overrides import TorchFunctionMode

from sdsp.data.encoder import Encoder
from sdsp.models.network import Network
from sdsp.models.trainable import Trainable

_META = torch.device("meta")
_FACTORIES = {torch.empty, torch.zeros, torch.ones, torch.full, torch.rand, torch.randn}
_SMALL = 32 * 2**20  # is made for real, since the meta device takes seconds to load


class Size(NamedTuple):
    weights: int
    buffers: int = 0
    step: int = 0  # what a training step holds for a while; not counted where it must be small


class _TooLarge(Exception):
    pass


class _Counting(TorchFunctionMode):
    """Not `torch.device("meta")`: a network computes with the integers that it makes from lists."""

    def __init__(self, for_real: bool) -> None:
        super().__init__()
        self._for_real, self.bytes = for_real, 0

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function in _FACTORIES:
            shape = args[:1] if function is torch.full else args
            hollow = torch.empty(
                *shape or [kwargs["size"]], dtype=kwargs.get("dtype"), device=_META
            )
            self.bytes += hollow.nbytes
            if not self._for_real:
                return hollow
            if self.bytes > _SMALL:
                raise _TooLarge
        return function(*args, **kwargs)


def size_of(make: Callable[[], Trainable], encoder: Encoder, batch_size: int) -> Size:
    for for_real in (True, False):
        counting = _Counting(for_real)
        # A plug-in may need its values, or be broken, which is for its trial to say.
        with suppress(Exception), torch.random.fork_rng([]):
            with counting:
                network = make()
            weights, buffers = network.parameters(), network.buffers()
            size = Size(sum(own.nbytes for own in weights), sum(own.nbytes for own in buffers))
            if isinstance(network, Network) and (not for_real or _is_wide(network, batch_size)):
                with suppress(Exception):
                    return size._replace(step=_step_bytes(network, encoder, batch_size))
            return size
    return Size(counting.bytes)


def _is_wide(network: Network, batch_size: int) -> bool:
    """A backbone with few weights may still hold a copy of the batch for every domain."""
    return 4 * batch_size * network.features.outputs * len(network.mask.selected) > 2 * _SMALL


def _step_bytes(network: Network, encoder: Encoder, batch_size: int) -> int:
    """All that is kept for the backward pass, and the gradient of the largest."""
    network.to(_META).mask.select(network.mask.selected, _META)
    counts = [max(batch_size // len(encoder.domains), 2)] * len(encoder.domains)
    ids = torch.empty(sum(counts), encoder.schema.widths[0], dtype=torch.int32, device=_META)
    numbers = torch.empty(sum(counts), encoder.schema.widths[1], device=_META)
    kept: set[torch.UntypedStorage] = set()

    def keep(tensor: Tensor) -> None:
        kept.add(tensor.untyped_storage())

    with saved_tensors_hooks(keep, lambda _: ids), torch.enable_grad():
        network(ids, numbers, counts)
    kept -= {own.untyped_storage() for own in network.parameters()}
    sizes = [storage.nbytes() for storage in kept]
    return sum(sizes) + max(sizes)
