"""Whether operators use their compiled loops, and how tensors reach those."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import numpy as np
import torch
from torch import Tensor

_COMPILED = ContextVar("compiled", default=False)
is_compiled = _COMPILED.get


@contextmanager
def compiled(wanted: bool = True) -> Iterator[None]:
    """For tensors on the CPU."""
    before = _COMPILED.set(wanted)
    try:
        yield
    finally:
        _COMPILED.reset(before)


def can_compile() -> bool:
    """Numba brings its own LLVM, so it needs no compiler on the machine."""
    return find_spec("numba") is not None


def has_bfloat16() -> bool:
    """Emulated, it would be slower than float32."""
    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))


@cache
def kernels() -> ModuleType:
    """Imported on first use: scoring and small trainings would not repay Numba's start."""
    return import_module("sdsp.operators.kernels")


def array(tensor: Tensor) -> np.ndarray:
    """For use where no gradient is recorded. NumPy has no bfloat16, so those come as bits."""
    tensor = tensor.contiguous()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
