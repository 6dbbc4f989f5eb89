"""Running a command's work, and printing what it returns."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any, TypeVar

import sdsp

T = TypeVar("T")


def finished(work: Callable[[], T]) -> T:
    try:
        with redirect_stdout(sys.stderr):
            return work()
    except KeyboardInterrupt:
        raise sdsp.SdspError("Interrupted. Run the same command to resume.") from None


def call(function: str, parameters: dict[str, Any]) -> Any:
    """A command's parameters are named as those of its function in `sdsp`."""
    given = {k: v for k, v in parameters.items() if v is not None and k != "as_json"}
    return getattr(sdsp, function)(**given)


def show(function: str, parameters: dict[str, Any]) -> None:
    result = finished(lambda: call(function, parameters))
    if parameters.get("as_json"):
        print(json.dumps(result.to_dict(), allow_nan=False))
    else:
        from sdsp.cli.printing import PRINTERS

        PRINTERS[function](result, parameters)
