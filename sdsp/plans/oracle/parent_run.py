"""An oracle's files and metrics in MLflow."""

import json
import math
from itertools import permutations
from typing import Any

from sdsp.plans.layout import MOST_DOMAINS_AS_SERIES, ParentRun
from sdsp.plans.oracle.result import OracleResult
from sdsp.plans.oracle.tables import OracleTables
from sdsp.render.spreadsheet import csv_file
from sdsp.spec.keys import TRIAL_SECTIONS


def parent_run(result: OracleResult, domain_keys: list[str]) -> ParentRun:
    settings = result.plan.settings.items()
    run = ParentRun(
        succeeded=bool(result.contrasts.seeds),
        files={"trials.csv": csv_file(result.trials)},
        tags={"kind": "oracle"} | {k: v for k, v in settings if k.startswith("oracle.")},
        params={k: v for k, v in settings if k.startswith(TRIAL_SECTIONS) and v is not None},
    )
    if result.tables:
        run.files |= _files(result.tables)
        run.files["estimators.csv"] = csv_file(result.estimators, index=False)
        run.metrics = _metrics(result.tables, domain_keys)
    if result.sharing_gains:
        run.files["sharing.csv"] = csv_file(result.sharing)
        gains = zip(domain_keys, result.sharing.gain, strict=True)
        run.metrics |= {f"sharing/{key}": gain for key, gain in gains if math.isfinite(gain)}
    if result.grouping:
        run.files["clusters.csv"] = csv_file(result.grouping.table)
        run.metrics["clusters"] = len(result.grouping.names)
        run.metrics["clusters_gain"] = (result.grouping.mean_gain() or {}).get("gain")
    for name, estimate in result.estimates.items():
        run.files |= {f"{name}_{measure}.csv": csv_file(own) for measure, own in estimate.items()}
    if not result.tables and result.learned_distances is not None:
        run.files["distances.csv"] = csv_file(result.distances)
    if result.recommendation:
        run.files["recommended.csv"] = csv_file(result.recommended)
        run.metrics["recommended_gain"] = result.recommendation.to_dict()["gain"]
    if run.succeeded:
        run.files["oracle.json"] = json.dumps(result.to_dict()).encode()
    return run


def _files(tables: OracleTables) -> dict[str, bytes]:
    matrices = {f"transfer_{name}": of.estimates.mean for name, of in tables.matrices.items()}
    squares = matrices | {"distances": tables.distances, "gates": tables.gates}
    return {
        "effects.csv": csv_file(tables.effects, index=False),
        "domains.csv": csv_file(tables.domains),
        "subsets.csv": csv_file(tables.subsets, index=False),
        **{
            f"{name}.csv": csv_file(tables.square(v))
            for name, v in squares.items()
            if v is not None
        },
    }


def _metrics(tables: OracleTables, keys: list[str]) -> dict[str, float | None]:
    transfer = tables.transfer.estimates
    metrics: dict[str, Any] = {"detectable": transfer.typically_detectable()}
    if tables.learned:
        metrics["mean_gain_over_sharing"] = tables.learned.over_sharing[1].estimates.mean
    if tables.learned and tables.learned.regret:
        metrics["mean_regret"] = tables.learned.regret[1].estimates.mean
        metrics |= {f"regret/{k}": v for k, v in zip(keys, tables.domains.regret, strict=True)}
    if len(keys) <= MOST_DOMAINS_AS_SERIES:
        for d, j in permutations(range(len(keys)), 2):
            metrics[f"transfer/{keys[d]}/{keys[j]}"] = transfer.mean[d, j]
            if tables.gates is not None:
                metrics[f"gate/{keys[d]}/{keys[j]}"] = tables.gates[d, j]
    return {key: float(v) for key, v in metrics.items() if v is not None and math.isfinite(v)}
