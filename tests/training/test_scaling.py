import pytest
import torch
from support import click_config, tiny_data

from sdsp.training.loop import Training


def test_a_scaled_subset_keeps_each_domains_rows_in_a_batch_and_its_weight_against_l2():
    config, data = (
        click_config({"training.batch_size": 900, "selection.method": "none"}),
        tiny_data(),
    )
    subset = {"training.domains": ["small", "friend"], "training.scale_to_subset": True}
    whole, part = (Training(own, data, torch.device("cpu")) for own in (config, config | subset))
    assert part.task.sampler.quotas == [*whole.task.sampler.quotas[:2], 0]
    assert part.optimizer.embedding_l2 == pytest.approx(2 * whole.optimizer.embedding_l2, rel=0.02)
    strong = Training(config | subset | {"training.embedding_l2": 9e-4}, data, torch.device("cpu"))
    assert strong.optimizer.embedding_l2 == 1e-3
