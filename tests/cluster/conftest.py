from contextlib import suppress

import psutil
import pytest


@pytest.fixture
def start():
    """Starts a driver. If it still runs when the test ends, it is killed with its children."""
    drivers = []

    def start(command, **options):
        drivers.append(psutil.Popen(command, **options))
        return drivers[-1]

    yield start
    for driver in drivers:
        if driver.poll() is None:
            for process in [*driver.children(recursive=True), driver]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            driver.wait()
