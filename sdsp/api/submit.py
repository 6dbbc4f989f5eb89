"""`submit`: a launch as a Ray job, which outlives this process."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from sdsp.api.winner import WinnerOf
from sdsp.cluster.job_bundle import send
from sdsp.cluster.jobs import Job
from sdsp.cluster.slots import ON_THE_CLUSTER
from sdsp.cluster.upload import to_upload
from sdsp.errors import InputError, suggestion
from sdsp.files import check_url, is_url
from sdsp.ledger.ledger import check_plan_name
from sdsp.plans.paper.spec import default_data, load_exhibits
from sdsp.plans.search.result import Result
from sdsp.spec.documents import find_spec, presets, read_spec
from sdsp.spec.keys import PLUGINS
from sdsp.spec.loading import Overrides, SpecSource, load_spec, read_entries
from sdsp.tracking.location import URI_VARIABLE, chosen_store

_COMMANDS = ("sweep", "oracle", "reproduce")

log = logging.getLogger(__name__)


def submit(
    command: str,
    spec: SpecSource,
    overrides: Overrides = (),
    *,
    out: str | Path,
    address: str | None = None,
    plan: str | None = None,
    tracking_uri: str | None = None,
    winner_of: WinnerOf = None,
    winner_plan: str | None = None,
    data_spec: SpecSource | None = None,
) -> Job:
    """Start `sweep`, `oracle` or `reproduce` on a cluster's head. The same call again resumes.

    It returns once the job has been found sound, and raises the job's error if it was not.

    Args:
        command: one of those three. The arguments not named here are as for that function.
        spec: for "reproduce", the figure or table; `data_spec` is then its `spec`.
        out: a bucket's URL, or a whole path on the head; likewise `winner_of`.
        address: Ray's dashboard; by default RAY_API_SERVER_ADDRESS, or port 8265 here.
    """
    if command not in _COMMANDS:
        raise InputError(f"{command!r} cannot be submitted. {suggestion(command, _COMMANDS)}")
    if command != "oracle" and (winner_of or winner_plan):
        raise InputError("--winner-of and --winner-plan are for an oracle.")
    if command != "reproduce" and data_spec:
        raise InputError("--spec is for reproduce.")
    if isinstance(winner_of, Result):
        winner_plan, winner_of = winner_of.plan.name, winner_of.ledger.name
    tracking_uri = _store_for_the_head(tracking_uri)
    if plan:
        check_plan_name(plan)
    exhibit = None
    if command == "reproduce":
        exhibit, spec = spec, data_spec or default_data(spec)
    written, changes = read_entries(spec, overrides)
    changes[PLUGINS] = written[PLUGINS]
    checked = (
        load_exhibits(exhibit, spec, changes, quick=False)[0].spec
        if exhibit
        else load_spec(spec, changes)
    )
    upload, moved = to_upload(checked.settings())
    changes |= moved
    if isinstance(exhibit, str | Path) and exhibit not in presets():
        file = Path(exhibit).expanduser()
        if file.is_file():  # it goes as a file, since its name is the plan's
            exhibit = f"figure/{file.name}"
            upload[exhibit] = file
    name = _lasting("--out", out)
    if winner_of:
        _lasting("--winner-of", winner_of)
    arguments: dict[str, Any] = {
        "name": dict(exhibit) if isinstance(exhibit, Mapping) else exhibit,
        "spec": _document(spec),
        "overrides": changes,
        "out": out,
        "plan": plan,
        "tracking_uri": tracking_uri,
        "winner_of": winner_of,
        "winner_plan": winner_plan,
    }
    given = {key: value for key, value in arguments.items() if value is not None}
    job = send(address, command, given, {"out": name}, upload)
    log.info("Submitted as %s. Waiting to see it start; it goes on without this process.", job.id)
    said = ""
    for piece in job.follow():
        if ON_THE_CLUSTER in (said := said + piece):
            break
    return job.check()


def _store_for_the_head(given: str | None) -> str | None:
    store = chosen_store(given)
    if given is None and (store or "").startswith("sqlite:"):
        log.warning("%s names a file on this machine, so the job does not use it.", URI_VARIABLE)
        return None
    if re.match("sqlite:///[^/]", store or ""):
        raise InputError("On the head, an SQLite store needs a whole path: sqlite:////volume/x.db.")
    return store or given


def _document(spec: SpecSource) -> dict[str, Any]:
    return dict(spec) if isinstance(spec, Mapping) else read_spec(find_spec(spec))


def _lasting(option: str, folder: str | Path) -> str:
    if is_url(folder):
        return check_url(str(folder))
    if not PurePosixPath(folder).is_absolute():
        raise InputError(
            f"{option} {folder} would be inside the job's temporary folder, which Ray makes empty "
            "and deletes. "
            "Give a bucket's URL, or a whole path on a volume of the head."
        )
    return str(folder)
