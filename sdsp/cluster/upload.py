"""Which of a spec's data files and plug-ins go along with a job."""

import logging
from dataclasses import replace
from pathlib import Path

from sdsp.config import Settings
from sdsp.data.files.listing import list_files
from sdsp.data.loading import source_of
from sdsp.data.sources.table import WORKING_FOLDER, TableSource
from sdsp.errors import InputError
from sdsp.files import is_url, whole_path
from sdsp.spec.keys import PLUGINS

_MOST_UPLOADED = 95 * 2**20  # Ray's dashboard takes 100 MiB, this package included

log = logging.getLogger(__name__)


def to_upload(settings: Settings) -> tuple[dict[str, Path], Settings]:
    """The files by their place in the job's folder, and the settings that find them there."""
    plugins = {_in_the_job(file): whole_path(file) for file in settings[PLUGINS]}
    files, moved = _data(settings)
    return files | plugins, moved | {PLUGINS: list(plugins)}


def _data(settings: Settings) -> tuple[dict[str, Path], Settings]:
    place, source = settings.get("data.path"), source_of(settings)
    if not place or is_url(place):  # the head reads any side table from where it is named
        return {}, {"data.path": place} if place else {}
    on_the_head = {"data.path": str(whole_path(place))}
    try:
        found = list_files(place)
    except InputError:
        if not Path(place).is_absolute():
            raise InputError(
                f"data.path: {place} is not here. For a file on the head, give a whole path."
            ) from None
        log.info("%s is not on this machine, so the head will look for it on its own.", place)
        return {}, on_the_head
    moved: Settings = {"data.path": _in_the_job(place)}
    if isinstance(source, TableSource):
        found = [file for file, _ in source.every_file() if not is_url(file.shown)]
        moved["data.joins"] = [replace(join, path=_beside(join.path)) for join in source.joins]
        moved |= {k: _beside(settings[k]) for k in ("data.validation", "data.test") if settings[k]}
    files = {_in_the_job(file.path): Path(file.path) for file in found}
    if sum(file.stat().st_size for file in files.values()) > _MOST_UPLOADED:
        log.warning("%s is over the 95 MiB that a job can take. The head must have it.", place)
        return {}, on_the_head
    return files, moved


def _in_the_job(place: str) -> str:
    """Under its whole path, since folders' names can be columns."""
    whole = whole_path(place)
    return f"data/{whole.relative_to(whole.anchor).as_posix()}"


def _beside(name: str) -> str:
    is_whole = not is_url(name) and Path(name).expanduser().is_absolute()
    return f"{WORKING_FOLDER}{_in_the_job(name)}" if is_whole else name
