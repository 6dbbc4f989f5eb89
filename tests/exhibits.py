"""The paper's figures and tables over scripted trials."""

import zlib
from dataclasses import replace

import numpy as np
from scripted_plans import play, scripted
from support import TINY

from sdsp.data.loading import load_dataset
from sdsp.ledger.ledger import Ledger
from sdsp.plans.paper.plan import ReproductionPlan
from sdsp.plans.paper.result import ExhibitResult
from sdsp.plans.paper.spec import load_exhibits
from sdsp.plans.paper.variants import as_stored
from sdsp.plans.resume_check import register_plan
from sdsp.training.results import Scores

NOISE = 1e-4


def trial_with(auc, domains, far=None):
    """`auc(config, domain, split)` gives each score, to which every config adds its own noise."""

    def script(config):
        random = np.random.default_rng(zlib.crc32(repr(config).encode()))
        trained = config.trained(domains)

        def scores(split):
            each = [
                auc(config, own, split) + random.normal(0, NOISE) if own in trained else None
                for own in domains
            ]
            overall = {"auc": float(np.mean([a for a in each if a is not None])), "logloss": 0.5}
            return Scores(overall, {"auc": each, "logloss": [0.5] * len(domains)})

        (message,) = scripted([0.7], len(domains))
        report, validation = message.report, scores("validation")
        outcome = replace(
            report.outcome,
            objective=validation.overall["auc"],
            validation=validation,
            test=scores("test"),
        )
        distances = [
            [(far(a, b) if far else 1) + random.normal(0, NOISE) for b in domains] for a in domains
        ]
        point = replace(report.validation, distances=distances, selections=1)
        yield message._replace(
            report=report._replace(validation=point, outcome=outcome, test_logits=np.zeros(1))
        )

    return script


def exhibit_here(folder, name, auc, keys=(), trials=None, far=None, script=None, rows=None):
    """`rows` makes the data pass for a larger one."""
    (exhibit,) = load_exhibits(name, TINY, dict(keys), quick=False)
    data, ledger = load_dataset(exhibit.spec.settings()).summary, Ledger(folder)
    if rows:
        data = replace(data, rows=data.rows | {"train": rows})
    with ledger.launch():
        arms = as_stored(exhibit.variants(data.domains))
        record = register_plan(ledger, exhibit.name, "reproduce", exhibit.spec, data, arms=arms)
        plan = play(
            ReproductionPlan(ledger, record), script or trial_with(auc, data.domains, far), trials
        )
    return ExhibitResult.read(Ledger(folder), exhibit.name, plan.trained_now)
