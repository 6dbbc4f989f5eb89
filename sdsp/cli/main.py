"""The `sdsp` command: how it starts, and how failures become exit statuses."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from sdsp.cli.commands import app
from sdsp.errors import InputError, SdspError

log = logging.getLogger(__name__)


def main() -> None:
    gc.set_threshold(50_000)  # at the usual 700, importing torch and Ray takes a sixth longer
    handler = logging.StreamHandler(_CurrentStderr())
    logger = logging.getLogger("sdsp")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):  # names from the data may not fit its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, _stop)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a shell may have it ignored
        signal.signal(signal.SIGINT, _stop)
    # Or Numba has colorama write to the terminal after our last line.
    os.environ.setdefault("NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING", "1")
    try:
        app(prog_name="sdsp")
    except (SdspError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        if isinstance(error.__context__, KeyboardInterrupt):
            _leave_at_once()
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # spares the exit a second of collecting torch's and Ray's objects


def _stop(*_: object) -> None:
    # A scheduler may send SIGTERM again, which must not cut the clean stop short.
    if signal.signal(signal.SIGTERM, signal.SIG_IGN) is _stop:
        log.warning("Stopping.")  # closing MLflow's runs can take a while
    raise KeyboardInterrupt


def _leave_at_once() -> NoReturn:
    """After an interrupt, compiled libraries can crash while their objects are destroyed."""
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(1)


class _CurrentStderr:
    """The live display swaps `sys.stderr`, to print messages above itself."""

    def write(self, text: str) -> None:
        sys.stderr.write(text)
