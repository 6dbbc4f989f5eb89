"""Which searched settings mattered."""

from dataclasses import replace

import optuna
from optuna.trial import TrialState

from sdsp.spec.space import Space
from sdsp.sweep.records import Trial
from sdsp.sweep.study import as_optuna_trial, new_study

MIN_TRIALS = 4


def importances(trials: list[Trial], space: Space) -> dict[str, float]:
    """PED-ANOVA shares: how far the best quarter of trials differs from all, in each setting.

    Pruned trials count, at the best value they reached. Without them, a setting whose bad values
    were all pruned would look as if it did not matter.
    """
    study = new_study()
    for trial in trials:
        if trial.record.state in ("complete", "pruned"):
            ended = replace(trial, record=replace(trial.record, state="complete"))
            study.add_trial(as_optuna_trial(ended, space))
    if len(study.get_trials(states=[TrialState.COMPLETE])) < MIN_TRIALS or not space:
        return {}
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
    return optuna.importance.get_param_importances(study, evaluator=evaluator)
