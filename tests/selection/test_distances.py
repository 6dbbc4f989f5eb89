from math import isnan

import numpy as np
import pytest
import torch
from sklearn.metrics import pairwise_distances_argmin_min

from sdsp.selection.distances import nearest_point_distances
from sdsp.selection.methods.average import Average
from sdsp.selection.prototypes import Prototypes


def test_the_distance_by_hand_is_asymmetric():
    a, b = [[1.0, 0], [4, 4]], [[1.0, 0], [1, 0]]
    # From a: 0 and 5, so 2.5. Both of b's points lie on one of a's.
    assert nearest_point_distances(torch.tensor([a, b])).tolist() == [[0, 2.5], [0, 0]]


def test_the_distance_agrees_with_scikit_learn():
    points = np.random.default_rng(0).random((5, 30, 16))
    expected = [[pairwise_distances_argmin_min(a, b)[1].mean() for b in points] for a in points]
    np.testing.assert_allclose(nearest_point_distances(torch.tensor(points)), expected, atol=1e-7)


def test_collapsed_prototypes_have_no_distance():
    points = torch.tensor([[[0.0, 1]], [[0, 3]], [[0, 0]], [[0, 0]]])
    distances = nearest_point_distances(points)
    assert distances[0, 1] == 2
    assert all(isnan(distances[a, b]) for a, b in [(0, 2), (2, 0), (2, 3)])


@pytest.mark.parametrize(("batches", "expected"), [(1, 7), (2, 6), (10, 13 / 3)])
def test_average_measures_between_means_over_the_last_batches(batches, expected):
    selector = Average(distance_batches=batches).selector([2, 1], False, np.random.default_rng(0))
    for gap in (1.0, 5.0, 7.0):
        hidden = [torch.tensor([[0.0, 2], [0, 0]]), torch.tensor([[1 + gap], [0]])]
        selector.remember(selector.summarise(hidden)[0])
    np.testing.assert_allclose(selector.distances(), [[0, expected], [expected, 0]], rtol=1e-6)


@pytest.mark.parametrize("detach", [True, False])
def test_the_reconstruction_loss_by_hand(detach):
    prototypes = Prototypes([2, 2], count=1, gamma=0.5, detach=detach)
    for name, parameter in prototypes.named_parameters():
        torch.nn.init.constant_(parameter, "bias" not in name)
    h = torch.tensor([[3.0, 4]], requires_grad=True)
    points, loss = prototypes([h, 2 * h])
    # The prototype is 7, both rows are rebuilt as 7, and the errors (4, 3) have the norm 5.
    assert [point.item() for point in points] == [7, 14]
    assert prototypes.loss_weight * loss.item() == pytest.approx(0.5 * (5 + 10))
    loss.backward()
    assert (h.grad is None) == detach


def test_a_quota_below_the_prototype_count_is_unreliable():
    assert Prototypes([9, 10, 500, 1], 10, 1e-4, True).unreliable == [0, 3]
