"""Putting off Ctrl-C and SIGTERM. Raised inside Ray's compiled code, they can crash the process."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

log = logging.getLogger(__name__)


@contextmanager
def signals_held(waiting_for: str | None = None) -> Iterator[Callable[[], None]]:
    """Until the yielded function is called, or the block ends. A second Ctrl-C acts at once.

    Where the wait can be long, `waiting_for` tells the user why.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    handlers = {number: h for number in numbers if callable(h := signal.getsignal(number))}
    held: list[Any] = []

    def hold(number: int, _: object) -> None:
        held.append(number)
        if held.count(signal.SIGINT) > 1:
            release()
        elif waiting_for and len(held) == 1:
            log.warning("Waiting for %s. Press Ctrl-C again to stop at once.", waiting_for)

    def release() -> None:
        if held:
            first = held[0]
            held.clear()
            put_back()
            signal.raise_signal(first)

    def put_back() -> None:
        while handlers:
            signal.signal(*handlers.popitem())

    for number in handlers:
        signal.signal(number, hold)
    try:
        yield release
    finally:
        put_back()
        release()
