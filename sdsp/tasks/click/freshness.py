"""What fresher history would be worth: a winner's settings, trained again with every event."""

from collections import deque
from functools import partial

import torch

from sdsp.config.trial import TrialConfig
from sdsp.data.dataset import Dataset
from sdsp.data.with_history import refreshed
from sdsp.protocols.rival import FRESH, HELD_OUT, Fitted, Rival
from sdsp.training.loop import Training
from sdsp.training.runtime import torch_runtime

_CPU = torch.device("cpu")


def fresher(data: Dataset) -> dict[str, Rival]:
    history = data.encoder.schema.history
    if not history or history.lag == 0:
        return {}
    return {FRESH: Rival("itself with fresh history", partial(_trained_on, refreshed(data, 0)))}


def _trained_on(fresh: Dataset, stale: Dataset, config: TrialConfig) -> Fitted:
    with torch_runtime(1, _CPU):
        training = Training(config, fresh, _CPU)
        deque(config.method.run(training), maxlen=0)
        return Fitted({split: training.evaluate(split, training.served)[1] for split in HELD_OUT})
