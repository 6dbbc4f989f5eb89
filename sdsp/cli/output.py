"""Running a command's work, and printing what it returns."""

import json
import shlex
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


def show(function: str, parameters: dict[str, Any], *remarks: str) -> None:
    """For a function that returns results. `remarks` follow a report."""
    result = finished(lambda: call(function, parameters))
    if parameters.get("as_json"):
        print(json.dumps(result.to_dict(), allow_nan=False))
        return
    from sdsp.cli import printing

    folder = shlex.quote(parameters["folder" if "folder" in parameters else "out"])
    in_mlflow = f"See it in MLflow: sdsp ui {folder}"
    if function in ("report", "demo"):
        printing.print_findings(result.results.values())
        print(*remarks, in_mlflow, f"Report: {result.path.as_uri()}", sep="\n")
    else:
        (printing.print_reproduction if function == "reproduce" else printing.print_result)(result)
        print(f"On one page: sdsp report {folder}", in_mlflow, sep="\n")
