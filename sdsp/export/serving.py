"""What MLflow runs when it loads an exported model. sdsp itself never calls this."""

from pathlib import Path

import numpy as np
import pandas as pd

from sdsp.errors import InputError
from sdsp.training.saved import Model

_EXACT_FLOATS_END = 2.0**53


class Served:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        try:
            self._refuse_rounded_ids(rows)
            return self._model.probabilities(rows)
        except InputError as error:
            from mlflow.exceptions import MlflowException

            # The server withholds the message of any other exception from the client.
            raise MlflowException.invalid_parameter_value(str(error)) from error

    def _refuse_rounded_ids(self, rows: pd.DataFrame) -> None:
        """One null turns a JSON column of whole numbers into floats, before it gets here."""
        for name, values in rows.items():
            if name in self._model.encoder.numeric or values.dtype != object:
                continue
            if any(isinstance(v, float) and abs(v) >= _EXACT_FLOATS_END for v in values):
                raise InputError(
                    f"{name} has ids too long for a number to hold. Send them as text."
                )


def _load_pyfunc(path: str) -> Served:
    return Served(Model(Path(path)))
