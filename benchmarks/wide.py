"""Every command, backbone and ranker, through the CLI and the API, on a small log and a large one.

The CLI's seconds are the whole process's. The API's are the call's, once its imports are done.
Memory is the peak of all the processes together, with shared pages counted once.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from common import SDSP
from made_up_log import write_log

from sdsp.models import Backbone
from sdsp.models.rankers import Ranker

SIZES = {"small": (20_000, 3_000), "large": (1_000_000, 300_000)}  # rows, and ids
CALL = """
import json, sys, time, sdsp
name, given, named = json.loads(sys.argv[1])
function, began = getattr(sdsp, name), time.monotonic()
function(*given, **named)
print(time.monotonic() - began)
"""
BRIEF = ["training.max_epochs=2", "training.validation_interval=1", "resources.gpus=0"]


def calls(log: Path, folder: Path) -> dict[str, tuple]:
    """Each is a command's name, its arguments and its options."""
    spec, swept = f"{folder}/spec.yaml", f"{folder}/sweep"
    oracle = [*BRIEF, "oracle.seeds=2", "oracle.subsets=leave_one_out"]
    return (
        {
            "init": ("init", [str(log), []], {"domain": "tab", "label": "click", "out": spec}),
            "sweep, 6 trials": (
                "sweep",
                [spec, [*BRIEF, "search.trials=6", "search.baselines=false"]],
                {"out": swept},
            ),
            "oracle, 2 seeds": ("oracle", [spec, oracle], {"out": f"{folder}/oracle"}),
            "status": ("status", [swept], {}),
            "predict": ("predict", [swept, str(log)], {"out": f"{folder}/scores.csv"}),
            "report": ("report", [swept], {}),
            "export": ("export", [swept], {}),
        }
        | {
            f"train {name}": (
                "train",
                [spec, [*BRIEF, f"model.backbone={name}"]],
                {"out": f"{folder}/{name}"},
            )
            for name in Backbone.registry
        }
        | ranking_calls(log, folder)
    )


def ranking_calls(log: Path, folder: Path) -> dict[str, tuple]:
    """On the log's clicks."""
    columns = {"domain": "tab", "label": "click", "user": "user_id", "item": "item_id"}
    data = {"source": "table", "task": "ranking", "path": str(log)} | columns
    spec = f"{log.parent}/ranking.yaml"
    Path(spec).write_text(json.dumps({"data": data}))
    return {
        f"rank: train {name}": (
            "train",
            [spec, [*BRIEF, f"model.backbone={name}"]],
            {"out": f"{folder}/{name}"},
        )
        for name in Ranker.registry
    } | {
        "rank: predict": ("predict", [f"{folder}/msdcr", str(log)], {"out": f"{folder}/pairs.csv"}),
    }


def as_command(name: str, given: list, named: dict) -> list[str]:
    words = [word for part in given for word in (part if isinstance(part, list) else [part])]
    return [*SDSP, name, *words, *(f"--{option}={value}" for option, value in named.items())]


def measured(command: list[str], cache: Path) -> tuple[float, float, str]:
    """Seconds, GiB and what it printed."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began, peak, environment = time.monotonic(), 0, os.environ | {"SDSP_CACHE_DIR": str(cache)}
        process = psutil.Popen(command, stdout=output, stderr=errors, env=environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(own.memory_full_info().pss for own in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.2 * len(family))
        seconds = time.monotonic() - began
        for file in (output, errors):
            file.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(f"{command}\n{errors.read()}")
        return seconds, peak / 2**30, output.read()


options = argparse.ArgumentParser(description=__doc__)
options.add_argument("only", nargs="*", help="the beginnings of some rows' names")
options.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
arguments = options.parse_args()

rows: dict[str, list[str]] = {}
for size in arguments.sizes:
    with tempfile.TemporaryDirectory() as scratch:
        log, by_cli, by_api = (Path(scratch, name) for name in ("log.csv", "cli", "api"))
        write_log(log, *SIZES[size], tabs=["home", "search", "cart", "feed", "mail"])
        for (title, call), same in zip(
            calls(log, by_cli).items(), calls(log, by_api).values(), strict=True
        ):
            if title == "init" or title.startswith(tuple(arguments.only or [""])):
                cli, memory, _ = measured(as_command(*call), by_cli / "cache")
                through = [sys.executable, "-c", CALL, json.dumps(same)]
                _, api_memory, printed = measured(through, by_api / "cache")
                figures = cli, float(printed.split()[-1]), max(memory, api_memory)
                rows.setdefault(title, []).extend(f"{figure:.1f}" for figure in figures)
                print(size, title, *rows[title][-3:], file=sys.stderr)

heads = [f"{size}: {what}" for size in arguments.sizes for what in ("CLI", "API", "GiB")]
for cells in [["", *heads], ["---"] * (len(heads) + 1), *([k, *v] for k, v in rows.items())]:
    print("|", " | ".join(cells), "|")
