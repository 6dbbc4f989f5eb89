"""What MLflow runs when it loads an exported model. sdsp itself never calls this."""

from pathlib import Path

import numpy as np
import pandas as pd

from sdsp.columns.chunk import Chunk
from sdsp.columns.parsing import table_of
from sdsp.errors import InputError
from sdsp.plugins import load_plugin
from sdsp.serving.model import Model, open_folder
from sdsp.serving.model_folder import PLUGIN_FILE

IS_EVENT = "sdsp_event"  # a request's column that is true in the rows which are events


class Served:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        try:
            return np.asarray(self._for_request(rows).score(rows))
        except InputError as error:
            from mlflow.exceptions import MlflowException

            # The server withholds the message of any other exception from the client.
            raise MlflowException.invalid_parameter_value(str(error)) from error

    def _for_request(self, rows: pd.DataFrame) -> Model:
        """Events last for one request, so that all of a server's workers answer alike."""
        if IS_EVENT not in rows:
            return self._model
        marked = Chunk(table_of(rows[[IS_EVENT]])).labels(IS_EVENT, None) > 0
        return self._model.with_events(rows[marked]) if marked.any() else self._model


def _load_pyfunc(path: str) -> Served:
    if (plugin := Path(path, PLUGIN_FILE)).exists():  # whoever serves this runs its code anyway
        load_plugin(plugin)
    return Served(open_folder(Path(path)))
