"""A pretend "cuda:0" on the CPU. Values are real, and each storage is marked with its side.

It raises where CUDA would: a device tensor meeting a host tensor, `.numpy()`, a host generator,
strides that fused Adam refuses, and a copy or a read between the sides during a graph's capture.
A graph records ATen calls and replays them on the same memory, with no Python in between.
It models no kernel, stream or speed, and of memory only a limit on each tensor.
"""

from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch import Tensor
from torch._C import DisableTorchFunction, _functorch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

GPU, HOST = torch.device("cuda:0"), torch.device("cpu")
UNKNOWN = None  # made from no tensor; the Python call that asked for it knows where
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"
_MEMORY = 16 * 2**30
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
_READING = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "_unique2"}


@dataclass
class _Card:
    too_old: bool
    memory: float = _MEMORY
    capturing: "_Graph | None" = None

    def limit(self, fraction):
        self.memory = fraction * _MEMORY

    def wait(self, why):
        """The host waits for the device."""
        if self.capturing:
            raise RuntimeError(f"{why} is not permitted while a stream is capturing")

    def place(self, tensor, side):
        if side == GPU and tensor.numel() * tensor.element_size() > self.memory:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        _storage(tensor).side = side
        return tensor

    @contextmanager
    def capture(self, graph, stream=None):
        self.capturing = graph
        try:
            yield
        finally:
            self.capturing = None
        graph.rewind()


def _storage(tensor):
    while _functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _functorch.get_unwrapped(tensor)
    with DisableTorchFunction():
        return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def _side(tensor):
    return getattr(_storage(tensor), "side", HOST)


def _tensors(*trees):
    return [leaf for leaf in tree_leaves(trees) if isinstance(leaf, Tensor)]


class _PythonCalls(TorchFunctionMode):
    """Hides the device from torch, which has no CUDA, and shows it to the caller."""

    def __init__(self, card):
        super().__init__()
        self._card = card

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if name == "__get__" and function.__self__.__name__ in ("device", "is_cpu", "is_cuda"):
            side = _side(args[0]) or GPU
            answers = {"device": side, "is_cpu": side == HOST, "is_cuda": side == GPU}
            return answers[function.__self__.__name__]
        if name in ("numpy", "__array__") and _side(args[0]) == GPU:
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if name == "tolist":
            if _side(args[0]) == GPU:
                self._card.wait("A read")
            with _disable_current_modes():
                return function(*args)
        if name in ("to", "cpu"):
            return self._to(*args, **kwargs) if name == "to" else self._to(args[0], HOST)
        return self._call(function, args, kwargs)

    def _to(self, tensor, *args, copy=False, memory_format=torch.preserve_format, **kwargs):
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        if args and isinstance(args[0], Tensor):
            device = _side(args[0]) or GPU
        side = device and (GPU if device.type == "cuda" else HOST)
        moves = side is not None and side != _side(tensor)
        if moves:
            self._card.wait("A copy")
        moved = tensor.to(dtype or tensor.dtype, copy=copy or moves, memory_format=memory_format)
        return self._card.place(moved, side) if moves else moved

    def _call(self, function, args, kwargs):
        wanted = kwargs.get("device") and torch.device(kwargs["device"]).type == "cuda"
        if wanted:
            kwargs["device"] = HOST
        side = GPU if wanted or GPU in map(_side, _tensors(args, kwargs)) else HOST
        result = function(*args, **kwargs)
        takes_values = function.__name__ in ("tensor", "as_tensor", "new_tensor")
        if takes_values and not isinstance(args[-1], Tensor):
            if side == GPU:
                self._card.wait("A copy")
            return self._card.place(result.clone(), side)
        for own in _tensors(result):
            if _side(own) is UNKNOWN:
                self._card.place(own, side)
        return result


class _Operators(TorchDispatchMode):
    """Sees what Python does not, such as a backward pass."""

    def __init__(self, card):
        super().__init__()
        self._card = card

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        with DisableTorchFunction():
            return self._run(operator, args, kwargs or {})

    def _run(self, operator, args, kwargs):
        given, graph = _tensors(args, kwargs), self._card.capturing
        sides, writes = set(map(_side, given)), operator._schema.is_mutable
        if GPU in sides:
            self._check(operator.__name__.partition(".")[0], args, kwargs)
        if graph and writes:
            graph.overwritten += [(own, own.clone()) for own in given if 0 not in own.stride()]
        result = operator(*args, **kwargs)
        known, made = {id(_storage(own)) for own in given}, _tensors(result)
        fresh = {index: own for index, own in enumerate(made) if id(_storage(own)) not in known}
        side = GPU if GPU in sides else HOST if HOST in sides else UNKNOWN
        for index, own in enumerate(made):
            if index in fresh or (side == GPU and _side(own) is UNKNOWN):
                self._card.place(own, side)
        if graph and (fresh or writes):
            graph.calls.append((operator, args, kwargs, fresh))
        return result

    def _check(self, name, args, kwargs):
        if self._card.too_old:
            raise RuntimeError(f"{NO_KERNEL}\nFor debugging consider CUDA_LAUNCH_BLOCKING=1")
        if name in _READING:
            self._card.wait("A read")
        strays = [own for own in _tensors(args, kwargs) if _side(own) == HOST and own.dim()]
        if strays and (name == "copy_" or (name in _INDEXING and _side(args[0]) == GPU)):
            self._card.wait("A copy")
        elif strays or kwargs.get("generator"):
            raise RuntimeError(f"Expected all tensors to be on the same device, in {name}")
        if name == "_fused_adam_":
            _check_fused_adam(*args)


def _check_fused_adam(weights, gradients, means, squares, _, steps):
    """As CUDA's check_fast_path_restrictions does."""
    for group in zip(weights, gradients, means, squares, strict=True):
        axes = [axis for axis, size in enumerate(group[0].shape) if size != 1]
        assert len({tuple(map(own.stride, axes)) for own in group}) == 1, "fused Adam's strides"
        assert set(map(_side, group)) == {GPU}, "fused Adam's devices"
    assert all(_side(own) == GPU and own.dtype == torch.float32 for own in steps)


class _Graph:
    def __init__(self):
        self.calls, self.overwritten = [], []

    def rewind(self):
        """A capture runs nothing."""
        with DisableTorchFunction(), _disable_current_modes():
            while self.overwritten:
                place, before = self.overwritten.pop()
                place.data.copy_(before)

    def replay(self):
        with DisableTorchFunction(), _disable_current_modes(), torch.no_grad():
            for operator, args, kwargs, fresh in self.calls:
                made = _tensors(operator(*args, **kwargs))
                for index, place in fresh.items():
                    place.data.copy_(made[index])


@contextmanager
def pretend_gpu(too_old=False):
    """One that is `too_old` is counted and named, and runs no kernel."""
    card = _Card(too_old)
    stand_ins = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "get_device_properties": lambda _: SimpleNamespace(name="Pretend", total_memory=_MEMORY),
        "set_per_process_memory_fraction": card.limit,
        "synchronize": lambda: card.wait("A wait"),
        "Stream": object,
        "stream": nullcontext,
        "CUDAGraph": _Graph,
        "graph": card.capture,
        "get_rng_state": lambda device: torch.zeros(16, dtype=torch.uint8),
        "set_rng_state": lambda state, device: state.numpy(),  # which must be on the host
    }
    with patch.multiple(torch.cuda, **stand_ins), _PythonCalls(card), _Operators(card):
        yield
