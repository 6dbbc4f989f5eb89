from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from mixed_rows import ITEMS

import sdsp
from sdsp.api.export import export
from sdsp.trials import execution
from sdsp.trials.run import run_training

EVERY_KIND = {
    "data.categorical": ["user", "item", "brand", "flag"],
    "data.numeric": ["price", "age", "weight"],
    "data.multi_valued": {"tags": "|"},
    "data.joins": [{"path": "items.parquet", "key": "item"}],
    "data.aliases": {"user": ["member"]},
    "data.groups": {"shop": ["shop-*"]},
}
OWN_CHECKPOINTS = {
    "selection.method": "fixed",
    "selection.mask": {"home": ["home"], "feed": ["feed", "shop"], "shop": ["shop", "home"]},
    "training.checkpoint": "per_domain",
    "training.max_epochs": 8,
    "training.validation_interval": 0.5,
}


class Trained(NamedTuple):
    result: sdsp.Result
    rows: pd.DataFrame  # the test rows as their file spells them, with the domains mixed
    scores: np.ndarray  # what the training itself gave those rows


def log_of(rows, seed):
    random = np.random.default_rng(seed)
    users = np.array(["00123", "123", *map(str, range(200, 220)), str(2**60 + 1), str(2**60 + 2)])
    user, item = random.integers(len(users), size=rows), random.integers(12, size=rows)
    tab, price = random.choice(["home", "feed", "shop-1", "shop-2"], rows), random.random(rows)
    tags = ["|".join(random.choice([*"abcde"], n, False)) for n in random.integers(4, size=rows)]
    liking = (user % 2 - 0.5) * 3 + (item % 3 - 1) * (tab == "home") + 2 * price - 1
    flag = random.random(rows) < 0.4
    log = pd.DataFrame({"tab": tab, "user": users[user], "item": item.astype(str), "tags": tags})
    return log.assign(
        price=np.where(random.random(rows) < 0.1, np.nan, price.round(3)),
        flag=flag,
        age=random.integers(18, 70, rows),
        click=(random.logistic(size=rows) < liking + flag - 0.4).astype(int),
    )


@pytest.fixture(scope="session")
def train_with(tmp_path_factory):
    home, rows = tmp_path_factory.mktemp("logs"), log_of(120, 2)
    rows.loc[0, "user"], rows.loc[1, "item"], rows.loc[2, "tags"] = "77", None, "new|a|b|c|d|e"
    for name, log in {"train": log_of(900, 0), "validation": log_of(200, 1), "test": rows}.items():
        log.to_parquet(home / f"{name}.parquet", index=False)
    log_of(200, 1).query("tab != 'shop-2' or index < 12").to_parquet(home / "few.parquet")
    ITEMS.to_parquet(home / "items.parquet", index=False)
    spec = {
        "data.source": "table",
        "data.path": str(home / "train.parquet"),
        "data.split": "files",
        "data.validation": "validation.parquet",
        "data.test": "test.parquet",
        "data.domain": "tab",
        "data.label": "click",
        "training.learning_rate": 0.03,
        "training.batch_size": 128,
        "training.max_epochs": 2,
    }

    def train(changes):
        out, reports, run = tmp_path_factory.mktemp("trained"), [], run_training

        def overheard(*arguments):  # only an oracle saves its test scores
            for report in run(*arguments):
                reports.append(report)
                yield report

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(execution, "run_training", overheard)
            result = sdsp.train(spec | EVERY_KIND | changes, out=out, progress=False)
        names = result.plan.data.domains
        domain = rows.tab.replace({"shop-2": "tiny"} if "tiny" in names else {}).str[:4]
        scored = domain.isin(changes.get("training.domains", names))
        order = np.argsort(domain[scored].map(names.index).to_numpy(), kind="stable")
        scores = np.empty(len(order))
        scores[order] = 1 / (1 + np.exp(-reports[-1].test_logits))
        assert scores.std() > 0.001
        return Trained(result, rows[scored], scores)

    return train


@pytest.fixture(scope="session")
def trained(train_with):
    """Every kind of feature, and domains that differ in both weights and masks."""
    trained = train_with(OWN_CHECKPOINTS | {"model.backbone": "ple"})
    assert len(list(trained.result.model_folder.glob("weights-*"))) > 1
    return trained


@pytest.fixture(scope="session")
def exported(trained):
    """Read only."""
    return export(trained.result.ledger.folder)
