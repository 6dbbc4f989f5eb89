"""`reproduce`: the papers' figures and tables, on their data or on any other."""

from functools import partial
from pathlib import Path

from sdsp.api.launching import find_plan, launching, local_slots, run_plan
from sdsp.data.loading import load_dataset
from sdsp.ledger.ledger import Ledger, check_plan_name
from sdsp.ledger.records import PlanRecord
from sdsp.ledger.storage import PAPER_FOLDER
from sdsp.plans.paper.files import write_files
from sdsp.plans.paper.plan import ReproductionPlan, announcement
from sdsp.plans.paper.result import ExhibitResult, Reproduction
from sdsp.plans.paper.spec import ExhibitSpec, default_data, load_exhibits
from sdsp.plans.paper.variants import as_stored, check_budget, variants_in
from sdsp.plans.progress import announce
from sdsp.plans.resume_check import plan_record
from sdsp.spec.loading import Overrides, SpecSource
from sdsp.tracking.location import check_tracking_uri
from sdsp.trials.duration import DurationModel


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
        resolved = find_plan(ledger, title, "reproduce", exhibit.spec, tracking_uri, covers)
        if resolved.is_complete:
            results[title] = ExhibitResult.read(ledger, title)
            with ledger.launch():
                files |= write_files(results[title])
        else:
            to_train[resolved.name] = exhibit
    if to_train:
        common = next(iter(to_train.values())).spec
        data, variants = load_dataset(common.settings()), {}
        for title, exhibit in to_train.items():  # any refusal comes before the first training
            variants[title] = exhibit.variants(data.encoder.domains)
            check_budget(title, variants[title], exhibit.config.budget)
            plan_record(ledger, title, "reproduce", exhibit.spec, data.summary)
        if progress:
            duration = DurationModel(data, common.resources.cpus)
            slots = partial(local_slots, common, address=address)
            announce(*announcement(variants, ledger, data.summary, duration.seconds, slots))
    for title, exhibit in to_train.items():
        facts = exhibit.exhibit_class.measure(exhibit.spec, variants[title], data)
        more = {"arms": as_stored(variants[title]), "facts": facts}
        with launching(
            ledger, title, "reproduce", exhibit.spec, data, tracking_uri, **more
        ) as record:
            if exhibit.exhibit_class.trains and not ledger.has_held_out(data.fingerprint):
                ledger.write_held_out(data.fingerprint, data.held_out)
            trials = ReproductionPlan(ledger, record)
            run_plan(trials, exhibit.spec, data, address, progress and trials.has_work())
            results[title] = ExhibitResult.read(ledger, title, trials.trained_now)
            files |= write_files(results[title])
    return Reproduction(
        {title: own.require_trials() for title, own in sorted(results.items())},
        files,
        f"{ledger.name}/{PAPER_FOLDER}",
    )


def _has_models(exhibit: ExhibitSpec, stored: PlanRecord) -> bool:
    asked = exhibit.variants(stored.data.domains)
    return {own.model for own in asked} <= {own.model for own in variants_in(stored)}


def _plan_name(exhibit: ExhibitSpec, suffix: str | None) -> str:
    name = "-".join(filter(None, [exhibit.name, suffix, "quick" * exhibit.config.quick]))
    check_plan_name(name)
    return name
