"""What a reader must know before trusting an oracle's findings."""

from collections.abc import Iterator

import numpy as np

from sdsp.analysis.answer import Answer
from sdsp.analysis.evidence import Evidence
from sdsp.analysis.wording import count_of

_NEAR_CHANCE, _CLEARLY_LEARNED = 0.53, 0.65


def oracle_notes(evidence: Evidence, answer: Answer | None, failed: int) -> list[str]:
    wanted, whole = evidence.design.config.seeds, len(evidence.seeds)
    notes = []
    if whole < wanted:
        why = f"{count_of(failed, 'trial')} failed" if failed else "the others are unfinished"
        notes.append(f"Only {whole} of {count_of(wanted, 'seed')} count so far: {why}.")
    if whole == 1:
        notes.append("One seed gives no interval, so nothing is decided. Raise oracle.seeds.")
    if answer:
        notes += _about_trainings(answer)
    return notes


def _about_trainings(answer: Answer) -> Iterator[str]:
    evidence = answer.evidence
    outcomes = [evidence.outcome(*run) for run in evidence.trials if run.seed in evidence.seeds]
    if cut := sum(outcome.out_of_epochs for outcome in outcomes):
        yield (
            f"{cut} of {len(outcomes)} trainings reached training.max_epochs before their patience "
            "ran out, so the gains partly measure that limit."
        )
    for domain, name in enumerate(answer.names):
        aucs = np.array(
            [outcome.validation.by_domain["auc"][domain] for outcome in outcomes], float
        )
        if (aucs > _CLEARLY_LEARNED).any() and (stuck := int((aucs < _NEAR_CHANCE).sum())):
            yield (
                f"{name} stayed near chance in {count_of(stuck, 'training')}, and its gains mostly "
                "measure that. Its tower may have died: try a larger model.tower_width, or a lower "
                "training.l2."
            )
    if not answer.design.exhaustive:
        yield "The best subset is the best of those that every seed trained, not of all."
    if learned := answer.learned:
        points = [point for trial in learned.trials for point in trial.best_points]
        if early := sum(point.selections == 0 for point in points):
            yield (
                f"In {early} of {len(points)} choices the best checkpoint predates the first "
                "selection, so keeping every domain was not a choice. A lower selection.warmup "
                "selects sooner."
            )
        yield from dict.fromkeys(note for trial in learned.trials for note in trial.distance_notes)
