"""What every metric of every task must do."""

import numpy as np
import pytest

from sdsp.protocols.metric import ScoredRows
from sdsp.protocols.task import tasks
from sdsp.training.results import Scores

GROUPS = 64
METRICS = [(task, metric) for task in tasks().values() for metric in task.metrics.values()]
each_metric = pytest.mark.parametrize(("task", "metric"), METRICS, ids=[m.name for _, m in METRICS])


def drawn(task, random, count=1200):
    """Whole outputs from 1 serve as ranks and as logits."""
    labels = random.choice(task.labels, count).astype(float)
    outputs = random.integers(1, 15, count) + labels
    return ScoredRows(labels, outputs, random.integers(count // 3, size=count))


@each_metric
def test_the_order_of_rows_does_not_matter(task, metric):
    rows, order = drawn(task, np.random.default_rng(0)), np.random.default_rng(1).permutation(1200)
    shuffled = ScoredRows(*(own[order] for own in rows[:3]))
    assert metric.score(shuffled) == pytest.approx(metric.score(rows))
    np.testing.assert_allclose(
        metric.influence(shuffled, GROUPS), metric.influence(rows, GROUPS), atol=1e-12
    )


@each_metric
def test_a_domain_without_rows_is_undefined_and_counts_for_nothing(task, metric):
    rows = drawn(task, np.random.default_rng(0))
    alone, beside = (Scores.of(task.metrics.values(), rows, n) for n in ([1200], [0, 1200]))
    assert beside.by_domain[metric.in_one_domain] == [None, pytest.approx(metric.score(rows).value)]
    assert beside.overall[metric.name] == pytest.approx(alone.overall[metric.name])
    assert not metric.influence(rows.by_domain([0])[0], GROUPS).any()


@each_metric
def test_its_influences_give_its_spread_over_samples(task, metric):
    random = np.random.default_rng(0)
    samples = [drawn(task, random) for _ in range(150)]
    errors = [np.linalg.norm(metric.influence(rows, GROUPS)) for rows in samples]
    spread = np.std([metric.score(rows).value for rows in samples])
    assert np.mean(errors) == pytest.approx(spread, rel=0.2)


@each_metric
def test_it_names_only_metrics_of_its_task(task, metric):
    assert {metric.in_one_domain, metric.headline} <= task.metrics.keys()
    assert task.label_of(metric.name) == metric.label
    assert [own for own in tasks().values() if metric.name in own.metrics] == [task]
