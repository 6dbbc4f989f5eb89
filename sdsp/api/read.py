"""`read`: a spec's raw rows, as a saved model scores them."""

import pandas as pd

from sdsp.data.loading import read_rows, source_of
from sdsp.spec.loading import Overrides, SpecSource, load_spec


def read(spec: SpecSource, overrides: Overrides = ()) -> pd.DataFrame:
    """The spec's data before encoding: its features, `domain`, `label` and `split`."""
    return read_rows(source_of(load_spec(spec, overrides).settings()))
