"""The process-wide torch state that a training depends on."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor


@contextmanager
def torch_runtime(threads: int, device: torch.device) -> Iterator[None]:
    """Set for a training, and put back afterwards for the program that called it."""
    threads_before = torch.get_num_threads()
    torch.set_num_threads(threads)
    # L2 shrinks unused weights to denormal numbers, on which a CPU is many times slower.
    torch.set_flush_denormal(True)
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads_before)


def random_state(device: torch.device) -> dict[str, Tensor]:
    on_gpu = {"cuda": torch.cuda.get_rng_state(device)} if device.type == "cuda" else {}
    return {"cpu": torch.get_rng_state()} | on_gpu


def restore_random_state(state: dict[str, Tensor], device: torch.device) -> None:
    """A training may continue on another kind of device than it began on."""
    torch.set_rng_state(state["cpu"].cpu())
    if device.type == "cuda" and "cuda" in state:
        torch.cuda.set_rng_state(state["cuda"].cpu(), device)
