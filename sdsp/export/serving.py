"""What MLflow runs when it loads an exported model. sdsp itself never calls this."""

from pathlib import Path

import numpy as np
import pandas as pd

from sdsp.errors import InputError
from sdsp.training.saved import Model


class Served:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        try:
            return self._model.probabilities(rows)
        except InputError as error:
            from mlflow.exceptions import MlflowException

            # The server withholds the message of any other exception from the client.
            raise MlflowException.invalid_parameter_value(str(error)) from error


def _load_pyfunc(path: str) -> Served:
    return Served(Model(Path(path)))
