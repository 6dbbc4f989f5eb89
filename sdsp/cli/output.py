"""Running a command's work, and printing what it returns."""

import json
import shlex
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, TypeVar

import sdsp

if TYPE_CHECKING:
    from sdsp.plans.reading import AnyResult

T = TypeVar("T")


def finished(work: Callable[[], T]) -> T:
    try:
        with redirect_stdout(sys.stderr):
            return work()
    except KeyboardInterrupt:
        raise sdsp.SdspError("Interrupted. Run the same command to resume.") from None


def show(work: Callable[[], "AnyResult | sdsp.Reproduction"], folder: str, as_json: bool) -> None:
    result = finished(work)
    if as_json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    else:
        from sdsp.render.terminal import print_exhibits, print_result

        if isinstance(result, sdsp.Reproduction):
            print_exhibits(result.exhibits.values())
            print(f"In {result.folder}: {', '.join(result.files)}")
        else:
            print_result(result)
        print(f"On one page: sdsp report {shlex.quote(folder)}")
        print(f"See it in MLflow: sdsp ui {shlex.quote(folder)}")


def show_report(
    work: Callable[[], "sdsp.Report"], folder: str, as_json: bool, *remarks: str
) -> None:
    written = finished(work)
    if as_json:
        print(json.dumps(written.to_dict(), allow_nan=False))
    else:
        from sdsp.render.terminal import print_findings

        print_findings(written.results.values())
        print(*remarks, f"See it in MLflow: sdsp ui {shlex.quote(folder)}", sep="\n")
        print(f"Report: {written.path.as_uri()}")
