import numpy as np
import pytest
from support import click_config, click_scores

from sdsp.data.dataset import Split
from sdsp.data.encoder import EncodedRows
from sdsp.tasks.click.validation import Validator
from sdsp.training.paired_gain import gain_of


@pytest.mark.parametrize("objective", ["auc_within_domains", "gauc"])
def test_the_gap_between_two_equal_models_is_as_large_as_its_standard_error_says(objective):
    random, nothing, gaps = np.random.default_rng(0), np.empty((3000, 0)), []
    for _ in range(150):
        labels, users = (random.random(3000) < 0.3).astype(float), random.integers(1500, size=3000)
        rows = Split(EncodedRows(nothing, nothing, np.array([3000])), labels, users)
        judge = Validator(rows, click_config({"training.objective": objective}), np.array([False]))
        both = labels + random.normal(size=(2, 3000))
        gain = gain_of(
            [0],
            *(
                [judge.validation_scores(click_scores(labels, own, [3000], users), own)]
                for own in both
            ),
        )
        gaps.append(gain.mean / gain.error)
    assert np.std(gaps) == pytest.approx(1, abs=0.2)
