import pandas as pd
import pytest

from sdsp.columns.mapping import ColumnMapping, SideTable
from sdsp.data.encoder import Encoder
from sdsp.errors import InputError
from sdsp.features.kinds.categorical import Categorical
from sdsp.features.kinds.min_max import MinMax
from sdsp.features.schema import Schema
from sdsp.features.vocabulary import Vocabulary

TRAIN = pd.DataFrame({"domain": ["x", "y", "x"], "user": ["7", "007", "9"], "age": [10, 30, 20]})


def encoder_of(domains, known, *more, mapping=None):
    features = [Categorical(name, Vocabulary(values)) for name, values in known.items()]
    return Encoder(domains, Schema([*features, *more]), mapping)


ENCODER = encoder_of(["x", "y"], {"user": ["007", "7", "9"]}, MinMax("age", 10, 30))


def test_rows_are_grouped_by_domain_and_unseen_ids_get_row_zero():
    frame = pd.DataFrame(
        {"domain": ["y", "x", "y"], "user": ["9", "new", "007"], "age": [10, 40, 20]}
    )
    rows, order = ENCODER.encode(frame)
    assert order.tolist() == [1, 0, 2]
    assert rows.counts.tolist() == [1, 2, 0]
    assert rows.ids[:, 0].tolist() == [0, 3, 1]
    assert rows.numbers[:, 0].tolist() == [1.5, 0, 0.5]


@pytest.mark.parametrize("users", [[7, 9, 1], [7.0, 9.0, None]])
def test_ids_that_were_read_as_numbers_still_match(users):
    rows, _ = ENCODER.encode(pd.DataFrame({"domain": "x", "user": users, "age": 10}))
    assert rows.ids[:, 0].tolist() == [2, 3, 0]


@pytest.mark.parametrize(
    ("known", "ids"),
    [
        (["false", "true"], [2, 2, 2, 2, 1, 1, 0]),
        (["", "0", "1"], [3, 3, 3, 3, 2, 2, 0]),
        (["N", "NA", "Y"], [3, 3, 3, 3, 1, 1, 0]),
        (["0", "1", "true"], [3, 2, 2, 3, 1, 1, 0]),
        (["0", "1", "2"], [0, 2, 2, 0, 0, 1, 3]),
    ],
)
def test_truth_words_are_one_value_where_there_are_no_others(known, ids):
    frame = pd.DataFrame({"domain": "x", "flag": [True, 1, 1.0, "Yes", False, "0,0", 2]})
    assert encoder_of(["x"], {"flag": known}).encode(frame)[0].ids[:, 0].tolist() == ids


def test_truth_words_also_find_a_domain_its_own_ids_and_a_side_tables_row():
    side = SideTable("paid", ["no", "yes"], {"plan": ["free", "gold"]})
    mapping = ColumnMapping("member", per_domain=["flag"], joins=[side])
    known = {"flag": ["false/0", "true/0", "true/1"], "plan": ["free", "gold"]}
    frame = pd.DataFrame({"member": [0, 1], "flag": [False, True], "paid": [0, 1]})
    rows, _ = encoder_of(["false", "true"], known, mapping=mapping).encode(frame)
    assert (rows.counts.tolist(), rows.ids.tolist()) == ([1, 1, 0], [[1, 1], [3, 2]])


def test_a_rounded_id_that_no_row_has_is_no_fault():
    users = pd.Categorical(["7"], ["7", "1.2e+18"])
    assert ENCODER.encode(TRAIN.head(1).assign(user=users))[0].ids.tolist() == [[2]]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (TRAIN.drop(columns="age"), "missing: age"),
        (TRAIN.assign(age="old"), "age holds a value that is not a number"),
    ],
)
def test_bad_rows_are_refused(frame, message):
    with pytest.raises(InputError, match=message):
        ENCODER.encode(frame)
