import pandas as pd
import pytest

from sdsp.data.encoder import Encoder
from sdsp.errors import InputError

TRAIN = pd.DataFrame({"domain": ["x", "y", "x"], "user": ["7", "007", "9"], "age": [10, 30, 20]})
ENCODER = Encoder(["x", "y"], {"user": ["007", "7", "9"]}, {"age": [10, 30]})


def test_rows_are_grouped_by_domain_and_unseen_ids_get_row_zero():
    frame = pd.DataFrame(
        {"domain": ["y", "x", "y"], "user": ["9", "new", "007"], "age": [10, 40, 20]}
    )
    rows, order = ENCODER.encode(frame)
    assert order.tolist() == [1, 0, 2]
    assert rows.counts.tolist() == [1, 2]
    assert rows.ids[:, 0].tolist() == [0, 3, 1]
    assert rows.numbers[:, 0].tolist() == [1.5, 0, 0.5]


@pytest.mark.parametrize("users", [[7, 9, 1], [7.0, 9.0, None]])
def test_ids_that_were_read_as_numbers_still_match(users):
    rows, _ = ENCODER.encode(pd.DataFrame({"domain": "x", "user": users, "age": 10}))
    assert rows.ids[:, 0].tolist() == [2, 3, 0]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (TRAIN.drop(columns="age"), "missing: age"),
        (TRAIN.assign(domain="z"), "Unknown domain 'z'"),
        (TRAIN.assign(age="old"), "age holds a value that is not a number"),
    ],
)
def test_bad_rows_are_refused(frame, message):
    with pytest.raises(InputError, match=message):
        ENCODER.encode(frame)
