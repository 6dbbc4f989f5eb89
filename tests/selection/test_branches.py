import numpy as np
import pytest
from support import RIVALS

from sdsp.config.trial import ESTIMATOR
from sdsp.data.loading import load_dataset
from sdsp.spec.loading import load_spec
from sdsp.trials.run import run_training


def gains(changes=()):
    spec = load_spec(RIVALS, changes)
    data = load_dataset(spec.settings())
    (report,) = run_training(
        spec.trial_config(data.encoder.domains) | {ESTIMATOR: "branches"}, data
    )
    return {measure: np.array(own, float) for measure, own in report.outcome.estimate.gains.items()}


@pytest.mark.slow
def test_a_friend_ranks_above_a_rival():
    for matrix in gains({"training.patience": 4, "training.learning_rate": 0.005}).values():
        assert matrix[0, 1] > matrix[0, 2]
        assert matrix[1, 0] > matrix[1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("backbone", ["mmoe", "star"])
def test_they_fill_all_but_the_diagonal(backbone):
    brief = {"model.backbone": backbone, "training.max_epochs": 1, "model.embedding_width": 4}
    for matrix in gains(brief | {"training.learning_rate": 0.05}).values():
        assert np.isnan(matrix).tolist() == np.eye(3, dtype=bool).tolist()
