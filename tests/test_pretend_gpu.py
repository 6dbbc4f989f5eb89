"""The stand-in refuses what CUDA refuses. With a real GPU, this checks that CUDA does."""

import pytest
import torch


@pytest.mark.parametrize(
    "mistake",
    [
        lambda there: there + torch.ones(2),
        lambda there: (there * 2).numpy(),
        lambda there: torch.ones(2)[there.long()],
        lambda there: there.normal_(generator=torch.Generator()),
    ],
    ids=["mixed", "numpy", "index", "generator"],
)
def test_a_gpu_refuses_what_is_on_the_host(gpu, mistake):
    with pytest.raises((RuntimeError, TypeError), match="device"):
        mistake(torch.ones(2, device=gpu))


def test_a_gpus_graph_runs_only_when_replayed_and_without_python(gpu):
    total, graph, step = torch.zeros(1, device=gpu), torch.cuda.CUDAGraph(), 1
    with torch.cuda.graph(graph):
        total += step
    step = 100
    graph.replay()
    graph.replay()
    assert total.item() == 2
