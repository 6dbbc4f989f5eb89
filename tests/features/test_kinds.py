"""What every kind of feature must do. A new kind is covered once it is registered."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from support import ROOT

from sdsp.columns import parsing
from sdsp.columns.chunk import Chunk
from sdsp.columns.mapping import ColumnMapping
from sdsp.data.encoder import Encoder
from sdsp.errors import InputError
from sdsp.features.feature import NO_ID, Feature, FitContext, Values, kinds, kinds_with_keys
from sdsp.features.kinds.identifier import Identifier
from sdsp.features.schema import Schema
from sdsp.models.embeddings import Embeddings
from sdsp.spec.keys import all_keys

DOMAINS = ["a", "b"]
# A kind that cannot read plain numbers gets an entry here. The last value is not trained on.
EXAMPLES = {"multi_valued": ["x", "x|y", "y|z|x", "z", "new|x"]}
NUMBERS = ["1", "2.5", "4", "10", "77"]

every_kind = pytest.mark.parametrize("kind", Feature.registry)


def log_of(kind):
    *seen, _ = EXAMPLES.get(kind, NUMBERS)
    random = np.random.default_rng(0)
    return pd.DataFrame({"domain": random.choice(DOMAINS, 60), kind: random.choice(seen, 60)})


def fit(feature, *frames):
    def values(frame):
        chunk = Chunk(parsing.table_of(frame))
        array = feature.read(chunk, ColumnMapping(), chunk.text("domain"))
        return Values(array, frame.domain.map(DOMAINS.index).to_numpy(int))

    return feature.fit(map(values, frames), FitContext(sum(map(len, frames)), len(DOMAINS)))


def encoder_for(*names):
    return Encoder(DOMAINS, Schema([fit(Feature.registry[n](n), log_of(n)) for n in names]))


def encoded(encoder, frame):
    """Ids and numbers side by side, in the order of the rows."""
    rows, order = encoder.encode(frame)
    return np.column_stack([rows.ids, rows.numbers])[order.argsort()]


def check_valid(encoder, frame):
    rows, _ = encoder.encode(frame)
    assert np.isfinite(rows.numbers).all()
    for name, table in encoder.schema.embeddings.items():
        ids = rows.ids[:, encoder.schema.id_columns[name]]
        assert ((NO_ID if table.pooled else 0) <= ids).all() and (ids < table.size).all()


@every_kind
def test_different_values_are_encoded_differently(kind):
    encoder, log = encoder_for(kind), log_of(kind)
    check_valid(encoder, log)
    assert len(np.unique(encoded(encoder, log), axis=0)) == log[kind].nunique()


@every_kind
def test_the_fit_does_not_depend_on_the_chunks(kind):
    feature, log = Feature.registry[kind](kind), log_of(kind)
    assert fit(feature, log[:7], log[7:7], log[7:]) == fit(feature, log)


@every_kind
def test_an_unseen_value_is_encoded(kind):
    check_valid(encoder_for(kind), log_of(kind).assign(**{kind: EXAMPLES.get(kind, NUMBERS)[-1]}))


@every_kind
@pytest.mark.parametrize("gap", [None, "", np.nan])
def test_a_gap_is_encoded_or_refused_by_name(kind, gap):
    try:
        check_valid(encoder_for(kind), log_of(kind).assign(**{kind: gap}))
    except InputError as error:
        assert kind in str(error)
        assert kind not in kinds_with_keys()  # users' logs have gaps


@every_kind
def test_no_rows_are_encoded_as_none(kind):
    assert not len(encoded(encoder_for(kind), log_of(kind)[:0]))


@every_kind
def test_a_row_does_not_depend_on_the_others(kind):
    encoder, log = encoder_for(kind), log_of(kind)[:12]
    alone = [encoded(encoder, log[row : row + 1]) for row in range(len(log))]
    assert np.array_equal(np.concatenate(alone), encoded(encoder, log))


@every_kind
def test_it_survives_json_and_pickling(kind):
    encoder, log = encoder_for(kind), log_of(kind)
    expected = encoded(encoder, log)  # which fills its caches
    for copy in (Encoder.from_json(encoder.json), pickle.loads(pickle.dumps(encoder))):
        assert (copy, copy.json) == (encoder, encoder.json)
        assert np.array_equal(encoded(copy, log), expected)


@every_kind
def test_the_network_gets_one_vector_and_its_numbers(kind):
    schema = encoder_for(kind).schema
    (feature,) = schema
    layer = Embeddings(schema.table_sizes, schema.widths[1], 4, schema.pooled_slots)
    inputs = layer(*map(torch.from_numpy, schema.random_rows(9, np.random.default_rng(0))))
    assert inputs.shape == (9, 4 * bool(feature.embedding) + feature.number_columns)


@pytest.mark.parametrize("kind", kinds_with_keys())
def test_its_key_is_in_the_spec(kind):
    assert not all_keys()[f"data.{kind}"].default


def test_together_each_keeps_its_own_columns():
    names = [kind.kind for kind in kinds()]
    log = pd.concat([log_of(name)[name] for name in names], axis=1).assign(domain="a")
    encoder = Encoder.from_json(encoder_for(*reversed(names)).json)
    schema, (rows, _) = encoder.schema, encoder.encode(log)
    assert [feature.name for feature in schema] == names
    for name in names:
        alone, _ = encoder_for(name).encode(log)
        assert np.array_equal(rows.ids[:, schema.id_columns.get(name, slice(0))], alone.ids)
        own = schema.number_columns.get(name, slice(0))
        assert np.array_equal(rows.numbers[:, own], alone.numbers)


def test_an_identifier_per_domain_has_two_ids_for_a_shared_value():
    log = pd.DataFrame({"domain": ["b", "a", "b"], "item": ["x", "y", "y"]})
    feature = fit(Identifier("item", per_domain=True), log)
    encoder = Encoder.from_json(Encoder(DOMAINS, Schema([feature])).json)
    asked = pd.DataFrame({"domain": ["a", "b", "b", "a", "c"], "item": ["y", "x", "y", "x", "y"]})
    assert encoded(encoder, asked)[:, 0].tolist() == [0, 1, 2, NO_ID, NO_ID]
    assert feature.decode(np.array([2, 1])).to_pylist() == ["y", "x"]


TOY = """
import json, sys
from dataclasses import dataclass, replace

import numpy as np

from sdsp.columns import parsing
from sdsp.features.feature import Embedding, Encoded, Feature


@dataclass(frozen=True)
class Length(Feature, name="length"):
    longest: int = 0

    def read(self, chunk, mapping, domains):
        return chunk.text(self.name)

    def fit(self, chunks, context):
        return replace(self, longest=max(int(self.lengths(own).max()) for own in chunks))

    def encode(self, values, remarks=None):
        lengths = self.lengths(values).clip(max=self.longest)[:, None]
        return Encoded(ids=lengths, numbers=lengths / self.longest)

    def lengths(self, values):
        lengths = np.array([len(own) for own in parsing.strings(values.array)])
        return parsing.each_row(values.array, lengths)

    embedding = property(lambda self: Embedding(self.longest + 1))
    number_columns = 1


import pandas as pd
import sdsp

random, out = np.random.default_rng(0), sys.argv[1]
sizes = random.integers(1, 9, 2000)
log = pd.DataFrame({"domain": random.choice(["a", "b"], 2000), "label": sizes % 2})
log = log.assign(title=["x" * size for size in sizes], tags=random.choice(["p", "p|q"], 2000))
spec = {"data.source": "table", "data.path": log, "data.allow_copies": True}
spec |= {"data.length": ["title"], "data.multi_valued": {"tags": "|"}, "selection.method": "none"}
spec |= {"training.max_epochs": 4, "training.batch_size": 128, "training.learning_rate": 0.02}
sdsp.train(spec, out=out, progress=False)
asked = pd.DataFrame({"domain": "a", "title": ["new", "word"], "tags": "p"})
print(json.dumps(sdsp.load(out).score(asked).tolist()))
"""


@pytest.mark.slow
def test_a_new_kind_is_one_class(tmp_path):
    """In a process of its own, since the spec's keys are made when `sdsp.data` is imported."""
    command = [sys.executable, "-c", TOY, tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    odd, even = json.loads(done.stdout)
    assert odd > 0.8 > 0.2 > even
