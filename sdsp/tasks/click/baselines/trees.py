"""LightGBM on the domain, numbers and ids. A feature with many ids is target-encoded."""

import numpy as np

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.protocols.rival import Fitted
from sdsp.tasks.click.base_rates import sigmoid
from sdsp.tasks.click.baselines.fitting import Fitting, Rows
from sdsp.tasks.click.baselines.one_hot import OneHot, one_hots
from sdsp.tasks.click.baselines.rates import domain_logits
from sdsp.tasks.click.baselines.target_encoding import TargetEncoding

_FEW_IDS = 32
_MOST_TREES, _TREES_PER_CHECK, _PATIENCE_TREES = 400, 10, 40
_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.1,
    "num_leaves": 31,
    "lambda_l2": 10,
    "feature_fraction": 0.8,
    "feature_pre_filter": False,  # in a tiny log it would leave no column
    "seed": 0,
    "deterministic": True,
    "force_row_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


class _Table:
    """The categorical columns come first."""

    def __init__(self, data: Dataset, fitting: Fitting, rates: np.ndarray) -> None:
        schema, train = data.encoder.schema, fitting.train
        fields = one_hots(schema, train)
        self._codes = [own for own in fields if len(own) <= _FEW_IDS and not own.is_list]
        self._flags = [own for own in fields if len(own) <= _FEW_IDS and own.is_list]
        # An id's history says what its encoding would, without looking ahead in time.
        history = schema.history.ids if schema.history else []
        dated = {
            *history,
            *(name for name, own in schema.embeddings.items() if own.shares in history),
        }
        large = {own.name for own in fields if len(own) > _FEW_IDS} - dated
        many = [own for own in fields if own.name in large]
        if np.ptp(train.domains):  # an id may fare otherwise in each domain
            many += [OneHot(schema, own.name, train, by_domain=True) for own in many]
        excess = fitting.labels - rates[train.domains]
        self._encodings = [TargetEncoding(own, train, excess, fitting.weights) for own in many]
        self.categorical = list(range(1 + len(self._codes)))

    def of(self, rows: Rows, is_training: bool = False) -> np.ndarray:
        columns = [
            rows.domains[:, None],
            *(own.columns(rows) for own in self._codes),
            *(own.matrix(rows).toarray() for own in self._flags),
            *(own.of_training if is_training else own.of(rows) for own in self._encodings),
            rows.numbers,
        ]
        return np.hstack(columns, dtype=np.float32, casting="unsafe")


def fit_trees(data: Dataset, config: TrialConfig) -> Fitted:
    import lightgbm

    fitting, base = Fitting(data, config), domain_logits(data.splits["train"])
    table = _Table(data, fitting, sigmoid(base))
    settings = _SETTINGS | {"min_data_in_leaf": int(np.clip(len(fitting.labels) // 200, 5, 200))}
    train = lightgbm.Dataset(
        table.of(fitting.train, is_training=True),
        fitting.labels,
        weight=fitting.weights,
        init_score=base[fitting.train.domains],
        categorical_feature=table.categorical,
        params=settings,
    )
    booster = lightgbm.Booster(settings, train)

    def logits_of(columns: np.ndarray, first: int, trees: int) -> np.ndarray:
        return np.asarray(booster.predict(columns, first, trees, raw_score=True, num_threads=1))

    validation, logits = table.of(fitting.validation), base[fitting.validation.domains]
    highest, best, trees = -np.inf, 0, 0
    while trees < min(best + _PATIENCE_TREES, _MOST_TREES):
        for _ in range(_TREES_PER_CHECK):
            booster.update()
        before, trees = trees, booster.current_iteration()
        if trees == before:  # nothing is left to split
            break
        logits += logits_of(validation, before, _TREES_PER_CHECK)
        if (merit := fitting.merit(logits)) > highest:
            highest, best = merit, trees
    return fitting.fitted(lambda rows: base[rows.domains] + logits_of(table.of(rows), 0, best))
