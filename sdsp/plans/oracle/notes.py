"""What a reader must know before trusting an oracle's findings."""

from collections.abc import Iterator

import numpy as np

from sdsp.plans.complete_trial import collapse_notes
from sdsp.plans.oracle.contrasts import Contrasts
from sdsp.plans.oracle.design import Run
from sdsp.plans.oracle.tables import OracleTables
from sdsp.protocols.task import CLICK, WITHIN_DOMAINS
from sdsp.tasks.click.doubts import doubts_about
from sdsp.wording import count_of, listed

_NEAR_CHANCE, _BARELY_LEARNED, _CLEARLY_LEARNED = 0.53, 0.56, 0.65
_FEW_USERS = 20


def oracle_notes(contrasts: Contrasts, tables: OracleTables | None, failed: int) -> list[str]:
    wanted, whole = contrasts.design.config.seeds, len(contrasts.seeds)
    notes = []
    if whole < wanted:
        why = f"{count_of(failed, 'trial')} failed" if failed else "the others are unfinished"
        notes.append(f"Only {whole} of {count_of(wanted, 'seed')} count so far: {why}.")
    if whole == 1:
        notes.append("One seed gives no interval, so nothing is decided. Raise oracle.seeds.")
    if tables:
        notes += [*_about_trainings(tables), *_about_choices(tables)]
    return notes


def _about_trainings(tables: OracleTables) -> Iterator[str]:
    contrasts = tables.contrasts
    outcomes = [contrasts.outcome(s, own) for s, own, _ in contrasts.trials if s in contrasts.seeds]
    if cut := sum(outcome.out_of_epochs for outcome in outcomes):
        yield (
            f"{cut} of {len(outcomes)} trainings reached training.max_epochs before their patience "
            "ran out, so the gains partly measure that limit."
        )
    if few := [tables.names[d] for d in contrasts.defined if contrasts.groups[d] < _FEW_USERS]:
        have = "have the rarer label" if tables.task is CLICK else "are"
        yield (
            f"Fewer than {_FEW_USERS} test users {have} in {listed(few, 5)}, so "
            "intervals there are rough, very wide or absent."
        )
    if tables.task is not CLICK:
        return

    shared = (contrasts.outcome(seed, tables.design.baseline) for seed in contrasts.seeds)
    best = max(own.validation.overall[WITHIN_DOMAINS] or 0 for own in shared)
    first = contrasts.trials[Run(contrasts.seeds[0], tables.design.baseline)]
    if best < _BARELY_LEARNED and not doubts_about(first, contrasts.data):
        yield (
            f"These settings learn next to nothing (validation AUC {best:.3f} within domains), "
            "so there is little transfer to measure. Tune them with `sdsp sweep` first."
        )
    by_training = np.array([outcome.validation.by_domain["auc"] for outcome in outcomes], float)
    for name, aucs in zip(tables.names, by_training.T, strict=True):
        if (aucs > _CLEARLY_LEARNED).any() and (stuck := int((aucs < _NEAR_CHANCE).sum())):
            yield (
                f"{name} stayed near chance in {count_of(stuck, 'training')}, and its gains mostly "
                "measure that. Its tower may have died: try a larger model.tower_width, or a lower "
                "training.l2."
            )


def _about_choices(tables: OracleTables) -> Iterator[str]:
    if tables.design.config.subsets == "joint":
        yield "Oracle and learned AUCs here are with every domain's set applied at once."
    masks = tables.learned and tables.learned.trials[0].masks
    if masks and tables.design.config.kind == "data":
        yield (
            "The method masks experts and keeps all rows. Learned AUC and regret show what its "
            "choice would do as a choice of rows; oracle.kind=mask judges it as a mask."
        )
    if not tables.design.exhaustive:
        yield "The best subset is the best of those that every seed trained, not of all."
    if masks and (learned := tables.learned):
        defined = tables.contrasts.defined
        points = [trial.best_points[d] for trial in learned.trials for d in defined]
        if early := sum(point.selections == 0 for point in points):
            yield (
                f"In {early} of {len(points)} cases the best checkpoint came before the first "
                "selection, so the learned set is still the starting one: all domains. A lower "
                "selection.warmup selects sooner."
            )
        yield from learned.trials[0].unreliable_notes + collapse_notes(learned.trials)
