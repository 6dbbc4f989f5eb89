"""What a reader must know before trusting an oracle's findings."""

from collections.abc import Iterator

from sdsp.plans.complete_trial import collapse_notes
from sdsp.plans.oracle.contrasts import Contrasts
from sdsp.plans.oracle.tables import OracleTables
from sdsp.wording import count_of, listed

_FEW_USERS = 20


def oracle_notes(contrasts: Contrasts, tables: OracleTables | None, failed: int) -> list[str]:
    wanted, whole = contrasts.design.config.seeds, len(contrasts.seeds)
    notes = []
    if whole < wanted:
        why = f"{count_of(failed, 'trial')} failed" if failed else "the others are unfinished"
        notes.append(f"Only {whole} of {count_of(wanted, 'seed')} count so far: {why}.")
    if whole == 1:
        notes.append("One seed gives no interval, so nothing is decided. Raise oracle.seeds.")
    if 1 < wanted < (folds := contrasts.design.config.folds):
        notes.append(
            f"Only {wanted} of the {folds} folds are judged. oracle.seeds={folds} judges all."
        )
    if tables:
        notes += [*_about_trainings(tables), *_about_choices(tables)]
    return notes


def _about_trainings(tables: OracleTables) -> Iterator[str]:
    contrasts = tables.contrasts
    runs = (run for run in contrasts.trials if run.seed in contrasts.seeds and not run.purpose)
    outcomes = [contrasts.outcome(run.seed, run.sharing) for run in runs]
    if cut := sum(outcome.out_of_epochs for outcome in outcomes):
        yield (
            f"{cut} of {len(outcomes)} trainings reached training.max_epochs before their patience "
            "ran out, so the gains partly measure that limit."
        )
    if few := [tables.names[d] for d in contrasts.defined if contrasts.groups[d] < _FEW_USERS]:
        yield (
            f"Fewer than {_FEW_USERS} {contrasts.rows_name} users {tables.task.scarce_users} in "
            f"{listed(few, 5)}, so intervals there are rough, very wide or absent."
        )
    yield from tables.task.setup_notes(outcomes, contrasts.data)


def _about_choices(tables: OracleTables) -> Iterator[str]:
    if tables.design.config.subsets == "joint":
        yield "Oracle and learned AUCs here are with every domain's set applied at once."
    masks = tables.learned and tables.learned.trials[0].masks
    if tables.learned and not tables.design.has_regret:
        yield "The method's regret takes further trainings, which oracle.regret=true adds."
    elif masks and tables.design.config.kind == "data":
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
