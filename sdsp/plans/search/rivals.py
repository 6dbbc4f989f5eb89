"""Fitting a winner's rivals once, and recording how it stands against them."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from sdsp.data.dataset import Dataset
from sdsp.ledger.comparison import Comparison, Entry
from sdsp.ledger.ledger import Ledger
from sdsp.ledger.records import Proposal
from sdsp.plans.progress import announce
from sdsp.plans.search.pairing import Outputs, Pairing
from sdsp.protocols.rival import HELD_OUT, Rival
from sdsp.serving.model import open_folder
from sdsp.training.runtime import torch_runtime
from sdsp.wording import listed

_CPU = torch.device("cpu")

log = logging.getLogger(__name__)


def compare_winner(
    ledger: Ledger,
    plan: str,
    winner: Proposal,
    data: Dataset,
    rivals: Mapping[str, Rival],
    progress: bool,
) -> None:
    """Only with the rivals that the ledger lacks for this winner. No failure here ends a sweep."""
    stored = ledger.comparison(plan, winner.trial)
    entries, failures = dict(stored.rivals) if stored else {}, {}
    if not (missing := {name: own for name, own in rivals.items() if name not in entries}):
        return
    if progress:
        announce(f"Comparing the winner with {listed([own.label for own in missing.values()])}.")
    try:
        data, outputs = _as_the_winner_saw(ledger, winner, data)
        pairing = Pairing(winner.config, data.splits, outputs)
    except Exception as error:
        _told("the baselines", error)
        return
    for name, rival in missing.items():
        try:
            fitted = rival.fit(data, winner.config)
            entries[name] = Entry(rival.label, pairing.against(fitted.outputs), fitted.sampled_rows)
        except Exception as error:
            failures[rival.label] = _told(rival.label, error)
    in_order = {name: entries[name] for name in [*rivals, *entries] if name in entries}
    own = Entry("winner", pairing.winner)
    ledger.write_comparison(plan, Comparison(winner.trial, own, in_order, failures))


def _as_the_winner_saw(ledger: Ledger, winner: Proposal, data: Dataset) -> tuple[Dataset, Outputs]:
    """The rows of its domains, and its saved model's outputs for those that are held out."""
    config, weights = winner.config, open_folder(ledger.model_folder(winner.trial)).weights
    with torch_runtime(1, _CPU):
        training = config.task.training_class(config, data, np.random.SeedSequence(0), _CPU)
        outputs = {split: training.evaluate(split, weights)[1] for split in HELD_OUT}
    included = training.included.tolist()
    splits = {name: split.only(included) for name, split in training.data.splits.items()}
    return replace(training.data, splits=splits), outputs


def _told(label: str, error: Exception) -> str:
    why = f"{type(error).__name__}: {error}".splitlines()[0].rstrip(".")
    log.warning("The winner is not compared with %s (%s). The same command retries.", label, why)
    log.debug("The error in full:", exc_info=error)
    return why
