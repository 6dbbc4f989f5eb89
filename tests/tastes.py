"""A small log for ranking, whose users keep one taste in every domain."""

import numpy as np
import pandas as pd

from sdsp.data.loading import load_dataset
from sdsp.spec.loading import load_spec
from sdsp.trials.run import run_training

TASTES = 4
BRIEF = {
    "model.embedding_width": 8,
    "model.aspects": 2,
    "model.history": 6,
    "training.batch_size": 256,
    "training.max_epochs": 2,
}


def taste_log(users=120, items=160, rows=None, seed=0):
    """`rows` are for each user, by domain. An id modulo TASTES is its taste."""
    random, tables = np.random.default_rng(seed), []
    for domain, count in (rows or {"book": 14, "film": 10}).items():
        for user in range(users):
            own = random.choice(items // TASTES, count, replace=False) * TASTES + user % TASTES
            tables.append(pd.DataFrame({"domain": domain, "user": f"u{user}", "item": own}))
    return pd.concat(tables, ignore_index=True)


def ranking_spec(log, **data):
    keys = {"source": "table", "task": "ranking", "path": log, "user": "user", "item": "item"}
    return {f"data.{key}": value for key, value in (keys | data).items()} | BRIEF


def data_of(spec):
    return load_dataset(load_spec(spec).settings())


def config_of(spec):
    return load_spec(spec).trial_config(data_of(spec).encoder.domains)


def trained(spec, **how):
    """Every report of the training core."""
    return list(run_training(config_of(spec), data_of(spec), **how))


def pairs_of(data, *splits):
    return {tuple(pair) for name in splits for pair in data.splits[name].rows.ids.tolist()}
