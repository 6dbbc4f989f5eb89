"""`reproduce`: the papers' figures and tables, on their data or on any other."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from sdsp.api.launching import find_target, launching, local_slots, run_plan
from sdsp.config import Settings
from sdsp.data.dataset import Dataset
from sdsp.data.loading import load_dataset
from sdsp.ledger.ledger import Ledger, check_plan_name
from sdsp.ledger.records import PlanRecord, Record, count_states, trial_id
from sdsp.ledger.storage import PAPER_FOLDER
from sdsp.plans.paper import static_measurements
from sdsp.plans.paper.files import files_of
from sdsp.plans.paper.plan import ReproductionPlan, still_to_train
from sdsp.plans.paper.result import ExhibitResult
from sdsp.plans.paper.spec import ExhibitSpec, default_data, load_exhibits
from sdsp.plans.paper.variants import Variant, check_budget, variants_in, variants_of
from sdsp.plans.progress import announce, size_of, work_ahead
from sdsp.plans.resume_check import plan_record
from sdsp.spec.loading import Overrides, SpecSource
from sdsp.spec.spec import Spec
from sdsp.tracking.location import check_tracking_uri
from sdsp.trials.duration import DurationModel
from sdsp.wording import count_of


@dataclass(frozen=True)
class Reproduction:
    exhibits: dict[str, ExhibitResult]  # by plan
    files: dict[str, Path]  # by name; for a bucket, in the local copy of it
    folder: str  # that holds the files

    @property
    def claims(self) -> pd.DataFrame:
        """A row per claim of the paper, with its verdict on this data."""
        each = {name: result.claims for name, result in self.exhibits.items()}
        return pd.concat(each, names=["exhibit", None]).droplevel(1)

    @property
    def trained_now(self) -> int:
        return sum(result.trained_now for result in self.exhibits.values())

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        trials = {t.proposal.trial: t for result in self.exhibits.values() for t in result.wanted}
        return {
            "trials": count_states(list(trials.values())),
            "trained_now": self.trained_now,
            "files": [str(path) for path in self.files.values()],
            "exhibits": {name: result.to_dict() for name, result in self.exhibits.items()},
        }


def reproduce(
    name: SpecSource,
    overrides: Overrides = (),
    *,
    out: str | Path,
    spec: SpecSource | None = None,
    quick: bool = False,
    plan: str | None = None,
    address: str | None = None,
    tracking_uri: str | None = None,
    progress: bool = True,
) -> Reproduction:
    """Train what a figure or a table needs, and write it to `out/paper`. Call it again to resume.

    Args:
        name: such as "figure3" or "table2"; "all" of SDSP's; "msdcr"; or a copy of a preset.
        overrides: dotted keys, as a dictionary or as "key=value" strings.
        out: the folder, which may be a sweep's. Figures and tables there share their trials.
        spec: the data and the default settings: a preset's name, a YAML file or a dictionary.
            By default "movielens", or "msdcr-douban" for MSDCR.
        quick: two seeds of three epochs at one rate, to see the layout.
        plan: added to each plan's name, for a second version in the same folder.
        address: as for `sweep`.
        tracking_uri: as for `sweep`.
        progress: whether to show the estimated time and the progress on standard error.
    """
    check_tracking_uri(tracking_uri)
    spec = spec or default_data(name)
    exhibits = {_plan_name(own, plan): own for own in load_exhibits(name, spec, overrides, quick)}
    ledger, results, to_train = Ledger(out), {}, {}
    files: dict[str, Path] = {}
    for title, exhibit in exhibits.items():
        covers = partial(_has_models, exhibit)
        target = find_target(ledger, title, "reproduce", exhibit.spec, tracking_uri, covers)
        if target.is_complete:
            results[title] = ExhibitResult.read(ledger, title)
            with ledger.launch():
                files |= _write_files(results[title])
        else:
            to_train[target.name] = exhibit
    if to_train:
        common = next(iter(to_train.values())).spec
        data, variants = load_dataset(common.settings()), {}
        for title, exhibit in to_train.items():  # any refusal comes before the first training
            variants[title] = variants_of(exhibit.models, data.encoder.domains)
            check_budget(title, variants[title], exhibit.config.budget)
            plan_record(ledger, title, "reproduce", exhibit.spec, data.summary)
        if progress:
            _announce(variants, ledger, data, common, address)
    for title, exhibit in to_train.items():
        own = variants[title]
        more = {"arms": list(map(asdict, own)), "facts": _facts(exhibit, own, data)}
        with launching(
            ledger, title, "reproduce", exhibit.spec, data, tracking_uri, **more
        ) as record:
            trials = ReproductionPlan(ledger, record)
            run_plan(trials, exhibit.spec, data, address, progress and trials.has_work())
            results[title] = ExhibitResult.read(ledger, title, trials.trained_now)
            files |= _write_files(results[title])
    return Reproduction(
        {title: own.require_trials() for title, own in sorted(results.items())},
        files,
        f"{ledger.name}/{PAPER_FOLDER}",
    )


def _has_models(exhibit: ExhibitSpec, stored: PlanRecord) -> bool:
    asked = variants_of(exhibit.models, stored.data.domains)
    return {own.model for own in asked} <= {own.model for own in variants_in(stored)}


def _write_files(result: ExhibitResult) -> dict[str, Path]:
    paths = {}
    for file, content in files_of(result).items():
        paths[file] = result.ledger.folder / PAPER_FOLDER / file
        result.ledger.storage.write(paths[file], content)
    return paths


def _plan_name(exhibit: ExhibitSpec, suffix: str | None) -> str:
    name = "-".join(filter(None, [exhibit.name, suffix, "quick" * exhibit.config.quick]))
    check_plan_name(name)
    return name


def _facts(exhibit: ExhibitSpec, arms: list[Variant], data: Dataset) -> static_measurements.Facts:
    match exhibit.config.shows:
        case "table1":
            return static_measurements.data_sizes(
                data, exhibit.spec.given.get("data.user") or "user"
            )
        case "table4":
            return static_measurements.scoring_times(
                arms, data, exhibit.spec.resources.cpus, exhibit.config.seeds
            )
        case "table6":
            return static_measurements.parameter_counts(arms, data)
    return []


def _announce(
    variants: dict[str, list[Variant]],
    ledger: Ledger,
    data: Dataset,
    spec: Spec,
    address: str | None,
) -> None:
    """A training that several need is counted under the first."""

    def record_of(plan: str, config: Settings) -> Record:
        return ledger.record(plan, trial_id(config, data.summary))

    counted: dict[str, Settings] = {}
    new = {}
    for title, own in variants.items():
        missing = still_to_train(own, partial(record_of, title))
        new[title] = [config for key, config in missing.items() if key not in counted]
        counted |= missing
    model, slots = (
        DurationModel(data, spec.resources.cpus),
        local_slots(spec, len(counted), address),
    )
    seconds = {title: model.seconds(configs) for title, configs in new.items()}
    announce(size_of(data.summary))
    for title, own in variants.items():
        if total := len(still_to_train(own, lambda _: None)):
            ahead = work_ahead(len(new[title]), seconds[title], slots)
            announce(f"{title} takes {count_of(total, 'training')}; {ahead}.")
        else:
            announce(f"{title} trains nothing.")
    if len(variants) > 1 and counted:
        announce(f"In all, {work_ahead(len(counted), sum(seconds.values()), slots)}.")
