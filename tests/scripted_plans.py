"""Plans on a real ledger, driven by hand with real or scripted trials."""

import time
from contextlib import contextmanager

from sdsp.config import ResourcesConfig
from sdsp.data.loading import load_dataset
from sdsp.serving.model_folder import MODEL_FILE
from sdsp.training.loop import TrainingUpdate
from sdsp.training.results import Outcome, Scores, Validation


@contextmanager
def searching(folder, spec, name="sweep"):
    """A search plan on a real ledger, for a test to drive by hand."""
    from sdsp.ledger.ledger import Ledger
    from sdsp.plans.resume_check import register_plan
    from sdsp.plans.search.plan import SearchPlan
    from sdsp.spec.loading import load_spec

    checked, ledger = load_spec(spec), Ledger(folder)
    summary = load_dataset(checked.settings()).summary
    with ledger.launch():
        yield SearchPlan(ledger, register_plan(ledger, name, "search", checked, summary), checked)


def peaked_curve(config):
    """Rises, peaks and decays; the nearer the rate is to 0.003, the higher."""
    from math import log10

    peak = 0.8 - 0.02 * abs(log10(config["training.learning_rate"] / 0.003))
    return [peak - 0.01 * abs(epoch - 3) for epoch in range(6)]


def scripted(curve, domains=3):
    """The messages of a trial whose validation AUCs are `curve`."""
    from sdsp.trials.execution import Progress

    def scores(auc):
        overall = {"auc_within_domains": auc, "auc": auc, "logloss": 0.5}
        return Scores(overall, {"auc": [auc] * domains, "logloss": [0.5] * domains})

    mask, distances = [[True] * domains] * domains, [[1.0] * domains] * domains
    best = max(curve)
    for index, auc in enumerate(curve):
        point = Validation(
            index + 1.0, time.time(), 1, auc, 0.5, scores(auc), mask, index, distances, 1
        )
        report = TrainingUpdate(point)
        if index == len(curve) - 1:
            outcome = Outcome(
                best, scores(best), scores(1 - best), [curve.index(best)] * domains, [], 1
            )
            report = TrainingUpdate(point, outcome, {MODEL_FILE: b"{}"})
        yield Progress(report, {})


def play(plan, script=lambda config: scripted(peaked_curve(config)), trials=None):
    """One worker runs the plan, or that many of its trials."""
    while plan.trained_now != trials and plan.has_work():
        proposal = plan.start()
        messages = iter(script(proposal.config))
        while plan.receive(proposal.number, next(messages)):
            pass
    return plan


@contextmanager
def oracling(folder, spec):
    """An oracle plan on a real ledger, for a test to drive by hand."""
    from sdsp.ledger.ledger import Ledger
    from sdsp.plans.oracle.plan import OraclePlan, oracle_spec
    from sdsp.plans.resume_check import register_plan
    from sdsp.spec.loading import load_spec

    checked, ledger = load_spec(spec), Ledger(folder)
    data = load_dataset(checked.settings())
    checked = oracle_spec(checked, data)
    with ledger.launch():
        record = register_plan(
            ledger, f"oracle-{checked.oracle.kind}", "oracle", checked, data.summary
        )
        ledger.write_held_out(data.fingerprint, data.held_out)
        yield OraclePlan(ledger, record, checked), data


def oracle_here(folder, spec, script=None, trials=None):
    """A whole oracle in this process: real trainings, unless `script(config, data)` stands in."""
    from sdsp.ledger.ledger import Ledger
    from sdsp.plans.oracle.result import read_oracle
    from sdsp.trials.execution import Assignment, run_trial

    def really(config, data):
        return run_trial(Assignment(0, config), data, "cpu", ResourcesConfig())

    with oracling(folder, spec) as (plan, data):
        play(plan, lambda config: (script or really)(config, data), trials)
    return read_oracle(Ledger(folder), plan.record.name, plan.trained_now)


def scripted_skill(skill, learned=None, distances=None, noise=0):
    """A script for `oracle_here`: `skill(domain, sharing, split)` separates the labels' scores.

    A seed's runs err alike, but for `noise` of their own.
    """
    import numpy as np
    from support import click_scores

    from sdsp.data.folds import Fold, fold_of
    from sdsp.ledger.records import Proposal
    from sdsp.plans.oracle.runs import Run
    from sdsp.tasks.click.validation import judged_scores
    from sdsp.training.results import FoldOutcome
    from sdsp.trials.execution import Progress

    def script(config, data):
        size = len(data.encoder.domains)
        seed, sharing, _ = Run.of(Proposal(0, "", config, {}), data.encoder.domains)
        sharing = sharing or (learned(seed) if learned else [range(size)] * size)
        random, scores, fold = np.random.default_rng(seed), {}, None
        data = fold_of(data, Fold(*config.fold)) if config.fold else data
        for name in ("validation", "test"):
            whole, rows = data.splits[name], config.judged_on if name == "test" else name
            skills = [skill(d, sharing, rows) if own else 0 for d, own in enumerate(sharing)]
            logits = whole.labels * np.repeat(skills, whole.rows.counts)
            logits = logits + random.normal(size=len(logits))
            own = np.random.default_rng([seed, *map(len, sharing)]).normal(size=len(logits))
            logits = (logits + noise * own).astype(np.float32)
            trained = [bool(own) for own in sharing]
            logits, split = logits[np.repeat(trained, whole.rows.counts)], whole.only(trained)
            scores[name] = click_scores(split.labels, logits, split.rows.counts.tolist())
        if config.fold:
            judged = judged_scores(split, scores["test"], logits, config.task.metrics["auc"])
            fold = FoldOutcome(data.summary.rows, data.summary.positives, {"auc": judged})
        mask, auc = (
            [[j in own for j in range(size)] for own in sharing],
            scores["validation"].overall["auc"],
        )
        far = distances or [[float(abs(d - j)) for j in range(size)] for d in range(size)]
        point = Validation(1.0, time.time(), 1, auc, 0.5, scores["validation"], mask, 1, far, 1)
        outcome = Outcome(auc, scores["validation"], scores["test"], [0] * size, [], 1, fold=fold)
        model = None if fold else {MODEL_FILE: b"{}"}
        yield Progress(TrainingUpdate(point, outcome, model, logits), {})

    return script


def _trained(folder, spec, trials):
    from sdsp.ledger.ledger import Ledger
    from sdsp.plans.resume_check import register_plan
    from sdsp.plans.search.winner_plan import TrainingPlan
    from sdsp.spec.loading import load_spec

    checked, ledger = load_spec(spec), Ledger(folder)
    data = load_dataset(checked.settings()).summary
    with ledger.launch():
        record = register_plan(ledger, "train", "train", checked, data)
        play(TrainingPlan(ledger, record, checked.trial_config(data.domains)), trials=trials)


def _searched(folder, spec, trials):
    space = {"search.space.training.learning_rate": [0.001, 0.003, 0.02], "search.finalists": 2}
    with searching(folder, spec | space | {"search.prune": False}) as plan:
        play(plan, trials=trials)


def _measured(folder, spec, trials):
    oracle_here(folder, spec | {"oracle.seeds": 2}, scripted_skill(lambda *_: 1), trials)


def _reproduced(folder, spec, trials):
    from exhibits import exhibit_here

    keys = {"reproduce.seeds": 2, "reproduce.rates": [], "model.backbone": "ple"}
    exhibit_here(
        folder, "table2", lambda *_: 0.7, keys | {"data.domains": spec["data.domains"]}, trials
    )


# For each kind of plan, what writes one to a folder and runs that many of its trials, or all.
BY_KIND = {"train": _trained, "search": _searched, "oracle": _measured, "reproduce": _reproduced}
