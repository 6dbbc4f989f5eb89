"""What the benchmarks share."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

SDSP = [sys.executable, "-m", "sdsp"]


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, required=True, help="ml-1m.zip")
    return options


def json_from(command: list) -> dict:
    """Run a command in a fresh process, and read the JSON on its last line."""
    done = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    return json.loads(done.stdout.splitlines()[-1])
