"""Which searched settings mattered."""

from dataclasses import replace

from sdsp.ledger.records import Trial
from sdsp.plans.search.study import as_optuna_trial, new_study
from sdsp.spec.space import Space

MIN_TRIALS = 4
_MOST_TRIALS = 200  # an even sample of a longer search, to keep this quick


def importances(trials: list[Trial], space: Space) -> dict[str, float]:
    """Each setting's share of the variation in AUC, by fANOVA, among settings all trials have.

    Pruned trials count, at the best value they reached. Without them, a setting whose bad values
    were all pruned would look as if it did not matter. Optuna's default, PED-ANOVA, credits any
    setting that the best trials happen to share, as those of a guided search do.
    """
    ended = [trial for trial in trials if trial.record.state in ("complete", "pruned")]
    if len(ended) < MIN_TRIALS or len({trial.objective for trial in ended}) == 1:
        return {}
    # Only now, since it takes a second to load scikit-learn.
    from optuna.importance import FanovaImportanceEvaluator, get_param_importances

    study = new_study()
    for trial in ended[:: -(-len(ended) // _MOST_TRIALS)]:
        as_complete = replace(trial, record=replace(trial.record, state="complete"))
        study.add_trial(as_optuna_trial(as_complete, space))
    return get_param_importances(study, evaluator=FanovaImportanceEvaluator(n_trees=24, seed=0))
