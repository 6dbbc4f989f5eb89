"""A small click log with every kind of column."""

import numpy as np
import pandas as pd

import sdsp
from sdsp.data.loading import load_dataset
from sdsp.spec.loading import load_spec

COLUMNS = {
    "data.source": "table",
    "data.domain": "tab",
    "data.label": "click",
    "data.user": "user_id",
    "data.categorical": ["user_id", "item_id", "city"],
    "data.numeric": ["price"],
    "data.multi_valued": {"tags": "|"},
}
BRIEF = {"training.max_epochs": 3, "training.batch_size": 128, "training.learning_rate": 0.02}


def click_log(rows=1500, seed=0):
    random = np.random.default_rng(seed)
    item, price = random.integers(20, size=rows), random.lognormal(2, 1.5, rows).round(2)
    tags = random.choice(["red", "red|new", "blue|old|new", ""], rows)
    logit = 2 * (item % 2) - 1 + (price < 7) - 0.5 + 1.5 * (tags == "red|new")
    return pd.DataFrame(
        {
            "ts": pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(rows) // 3, "h"),
            "user_id": [f"{user:05}" for user in random.integers(60, size=rows)],
            "item_id": item,
            "city": random.choice(["Köln", "Paris", "NA"], rows),
            "price": np.where(random.random(rows) < 0.05, np.nan, price),
            "tags": tags,
            "tab": random.choice(["home", "search", "cart"], rows, p=[0.6, 0.3, 0.1]),
            "click": (random.logistic(size=rows) < logit).astype(int),
        }
    )


def dataset(path, **changes):
    settings = COLUMNS | {"data.path": path} | {f"data.{k}": v for k, v in changes.items()}
    return load_dataset(load_spec(settings).settings())


def drafted(folder, log, *overrides, **saving):
    log.to_csv(folder / "log.csv", index=False, **saving)
    options = {"domain": "tab", "label": "click", "out": folder / "a.yaml", "force": True}
    return sdsp.init(folder / "log.csv", overrides, **options)
