"""The `sdsp` command: how it starts, and how failures become exit statuses."""

import gc
import io
import logging
import os
import signal
import sys

from sdsp.cli.commands import app
from sdsp.errors import InputError, SdspError


def main() -> None:
    handler = logging.StreamHandler(_CurrentStderr())
    logger = logging.getLogger("sdsp")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):  # names from the data may not fit its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, _stop)
    # Or Numba has colorama write to the terminal after our last line.
    os.environ.setdefault("NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING", "1")
    try:
        app(prog_name="sdsp")
    except (SdspError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # spares the exit a second of collecting torch's and Ray's objects


def _stop(*_: object) -> None:
    """A scheduler may send SIGTERM again, which must not cut the clean stop short."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


class _CurrentStderr:
    """The live display swaps `sys.stderr`, to print messages above itself."""

    def write(self, text: str) -> None:
        sys.stderr.write(text)
