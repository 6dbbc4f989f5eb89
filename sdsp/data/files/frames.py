"""A DataFrame as a file, which a spec can name."""

import hashlib
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from sdsp.columns.parsing import table_of
from sdsp.files import write_atomically


def saved_frame(frame: pd.DataFrame, folder: Path) -> Path:
    """Named by its content, so it overwrites nothing."""
    content = pa.BufferOutputStream()
    parquet.write_table(table_of(frame), content)
    saved = content.getvalue().to_pybytes()
    path = folder / f"rows-{hashlib.sha256(saved).hexdigest()[:12]}.parquet"
    if not path.exists():
        write_atomically(path, saved)
    return path
