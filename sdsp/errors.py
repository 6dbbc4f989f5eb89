"""Failures that are reported as one plain message."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class SdspError(Exception):
    """The work could not be done."""


class InputError(SdspError, ValueError):
    """A spec, file or folder is not usable as given."""


class PluginError(SdspError):
    """A user's class returned something else than it must."""


class DivergedError(SdspError):
    """Training produced numbers that are not finite."""


def cannot_write(folder: object, reason: object) -> SdspError:
    return SdspError(
        f"Cannot write to {folder}: {reason}. Every finished trial is kept. "
        "Once that is mended, run the same command to resume."
    )


def without_passwords(text: str) -> str:
    """Of any URI in it: before the host, or in the query as databases allow."""
    return re.sub(r"(?<=://)\S*@", "***@", re.sub(r"(?i)(?<=password=)[^&\s]+", "***", text))


def suggestion(given: str, valid: Iterable[str]) -> str:
    """The nearest valid name as a question, or all of them when none is near."""
    names = sorted(valid)
    nearest = get_close_matches(given.lower(), names, n=1, cutoff=0.6)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from {', '.join(names)}."
