import numpy as np
import pandas as pd
import pytest

from sdsp.data.folds import Fold, fold_of
from sdsp.data.loading import load_dataset
from sdsp.data.with_history import with_history
from sdsp.spec.loading import load_spec

ROWS = 3000


def log(days=ROWS, **columns):
    """A row's weight is its number, and so tells where it went."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "row": np.arange(1, ROWS + 1),
            "user": random.integers(300, size=ROWS),
            "item": random.integers(2000, size=ROWS),
            "day": random.integers(1, days + 1, size=ROWS),
            "tab": random.choice(["a", "b"], ROWS),
            "click": random.integers(2, size=ROWS),
        }
        | columns
    ).set_index("row", drop=False)


def loaded(rows, **more):
    keys = {
        "source": "table",
        "path": rows.reset_index(drop=True),
        "domain": "tab",
        "label": "click",
    }
    keys |= {"weight": "row", "user": "user", "categorical": ["user", "item"], **more}
    return load_dataset(load_spec({"data": keys}).settings())


def parts(rows, data):
    return [rows.loc[split.weights.astype(int)] for split in data.splits.values()]


@pytest.mark.parametrize(("split", "unit"), [("random", "row"), ("user", "user")])
def test_a_round_of_folds_judges_every_row_once_and_no_test_row(split, unit):
    data = loaded(rows := log(), split=split)
    pool, judged = pd.concat(parts(rows, data)[:2]), []
    for number in range(10):
        fold = fold_of(data, Fold(number, 5))
        each = parts(rows, fold)
        assert sorted(pd.concat(each).row) == sorted(pool.row)
        assert sum(own[unit].nunique() for own in each) == pool[unit].nunique()
        for own, part in zip(each, fold.splits.values(), strict=True):
            assert own.click.tolist() == part.labels.tolist()
            assert own.tab.tolist() == np.repeat(["a", "b"], part.rows.counts).tolist()
        judged.append(set(each[2].row))
    for first in (0, 5):
        assert sorted(row for own in judged[first : first + 5] for row in own) == sorted(pool.row)
    assert judged[0] != judged[5]


@pytest.mark.parametrize("days", [ROWS, 30, 7, 4])
@pytest.mark.parametrize("given", [False, True])
def test_origins_roll_back_in_time_and_never_train_on_the_future(days, given):
    rows = log(days)
    last = rows.day.quantile([0.7, 0.9]).clip(upper=days - 1)
    rows["part"] = np.select(
        [rows.day < last[0.7], rows.day <= last[0.9]], ["train", "valid"], "test"
    )
    data = loaded(rows, time="day", **({"split_column": "part"} if given else {}))
    ends = [parts(rows, data)[2].day.min()]
    for number in range(5):
        train, inner, judged = parts(rows, fold_of(data, Fold(number, 5)))
        assert train.day.max() < inner.day.min()
        assert inner.day.max() < judged.day.min() or days < 7
        assert judged.day.max() <= ends[-1] - (not number)
        ends.append(judged.day.min() if days == ROWS else judged.day.max())


def test_copies_stay_in_one_split_of_a_fold():
    rows = log()
    data = loaded(pd.concat([rows, rows]), split="random")
    for number in range(3):
        each = parts(rows, fold_of(data, Fold(number, 3)))
        assert sum(own.row.nunique() for own in each) == pd.concat(each).row.nunique()


def test_a_fold_knows_only_the_ids_that_it_trains_on():
    fold = fold_of(loaded(log(), split="random"), Fold(0, 5))
    train, _, judged = (set(own.rows.ids[:, 1]) for own in fold.splits.values())
    assert judged - train <= {0}
    assert len(judged) > 100


def test_a_late_domain_gets_the_one_training_row_that_batches_need():
    rows = log()
    rows.loc[rows.day > 0.75 * ROWS, "tab"] = "late"
    assert fold_of(loaded(rows, time="day"), Fold(4, 5)).splits["train"].rows.counts[2] == 1


def test_a_folds_history_holds_none_of_its_judged_labels():
    def judged_rows(rows):
        fold = fold_of(loaded(rows, time="day", history=["user"]), Fold(2, 5))
        return with_history(fold, np.ones(2, bool)).splits["test"]

    before = judged_rows(rows := log())
    later = rows.day >= rows.day[before.weights.astype(int)].min()
    after = judged_rows(rows.assign(click=rows.click ^ later))
    np.testing.assert_array_equal(before.rows.numbers, after.rows.numbers)
    assert before.rows.numbers.std(0).any()
