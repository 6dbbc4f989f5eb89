"""What a search's winner is compared with: any other way to score the same held-out rows."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from sdsp.config.trial import TrialConfig
    from sdsp.data.dataset import Dataset

FRESH = "fresh_history"  # the rival that is the winner itself, under data.refresh=0s
HELD_OUT = ("validation", "test")


class Fitted(NamedTuple):
    outputs: dict[str, np.ndarray]  # by held-out split, for the rows of the winner's domains
    sampled_rows: int | None = None  # if it was not fitted on all the training rows


class Rival(NamedTuple):
    label: str  # as it stands in the middle of a sentence
    # From the rows of the winner's domains, and the winner's config. It must not read test labels.
    fit: Callable[["Dataset", "TrialConfig"], Fitted]
