from typing import get_args

import numpy as np
import pytest
import torch
from sdsp.trials.signals import centres
from support import RIVALS

from sdsp.config import ESTIMATOR, Estimator
from sdsp.data.loading import load_dataset
from sdsp.spec.loading import load_spec
from sdsp.trials.run import run_training


def gains(name, changes=()):
    spec = load_spec(RIVALS, changes)
    data = load_dataset(spec.settings())
    (report,) = run_training(spec.trial_config(data.encoder.domains) | {ESTIMATOR: name}, data)
    return {measure: np.array(own, float) for measure, own in report.outcome.estimate.gains.items()}


@pytest.mark.parametrize("name", ["branches", "lookahead", "gradient_cosine"])
def test_a_friend_ranks_above_a_rival(name):
    for matrix in gains(name, {"training.patience": 4, "training.learning_rate": 0.005}).values():
        assert matrix[0, 1] > matrix[0, 2]
        assert matrix[1, 0] > matrix[1, 2]


@pytest.mark.parametrize("backbone", ["mmoe", "star"])
@pytest.mark.parametrize("name", get_args(Estimator))
def test_each_fills_all_but_the_diagonal(name, backbone):
    brief = {"model.backbone": backbone, "training.max_epochs": 1, "model.embedding_width": 4}
    for matrix in gains(name, brief | {"training.learning_rate": 0.05}).values():
        assert np.isnan(matrix).tolist() == np.eye(3, dtype=bool).tolist()


def test_prototypes_do_not_depend_on_the_order_of_rows():
    random = torch.Generator().manual_seed(0)
    rows = torch.randn(300, 4, generator=random)
    shuffled = rows[torch.randperm(300, generator=random)]
    torch.testing.assert_close(centres(shuffled), centres(rows))
    assert len(centres(rows).unique(dim=0)) == 10
