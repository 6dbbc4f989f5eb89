"""The arrays that the ONNX model takes."""

import numpy as np
import pandas as pd

from sdsp.data.encoder import EncodedRows, Encoder


def onnx_inputs(encoder: Encoder, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """By name, in the order of `rows`. An array with no columns is left out, as in the model."""
    encoded, order = encoder.encode(rows)
    return {
        name: a for name, a in arrays_of(encoded, np.argsort(order)).items() if all(a.shape[1:])
    }


def domain_inputs(count: int) -> np.ndarray:
    """What the input `domain` holds for each of `Rows.counts`. The last is the fallback, -1."""
    return np.array([*range(count - 1), -1], np.int32)


def arrays_of(rows: EncodedRows, order: np.ndarray) -> dict[str, np.ndarray]:
    domain = np.repeat(domain_inputs(len(rows.counts)), rows.counts)
    return {"domain": domain[order], "ids": rows.ids[order], "numbers": rows.numbers[order]}
