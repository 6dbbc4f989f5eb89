from math import exp, log

import numpy as np
import pytest
import torch

from sdsp.models.mask import DomainMask

LOGITS = torch.tensor([[log(1)], [log(2)], [log(5)]])  # their softmax is 1/8, 2/8, 5/8
TWICE = [exp(1 / 8), exp(2 / 8), exp(5 / 8)]


@pytest.mark.parametrize(
    ("form", "selected", "unnormalised"),
    [
        ("released", [1, 1, 1], [1, 2, 5]),
        ("released", [1, 0, 1], [TWICE[0], 0, TWICE[2]]),
        ("paper", [1, 1, 1], TWICE),
        ("paper", [1, 0, 1], [TWICE[0], 0, TWICE[2]]),
        ("logit", [1, 1, 1], [1, 2, 5]),
        ("logit", [1, 0, 1], [1, 0, 5]),
    ],
)
def test_the_three_gates_by_hand(form, selected, unnormalised):
    mask = DomainMask([1, 1, 1], form)
    mask.select(np.array([selected, [0, 1, 0], [0, 0, 1]], bool), torch.device("cpu"))
    expected = np.array(unnormalised) / sum(unnormalised)
    assert mask.weights(LOGITS, 0)[:, 0].tolist() == pytest.approx(expected)


def test_experts_follow_their_owner_and_private_ones_stay():
    mask = DomainMask([2, 1], "logit")
    mask.select(np.eye(2, dtype=bool), torch.device("cpu"))
    assert (mask.weights(torch.zeros(4, 1), 0)[:, 0] > 0).tolist() == [True, True, True, False]
    assert mask.weights(torch.zeros(4, 1), 1)[:, 0].tolist() == [0.5, 0, 0, 0.5]
