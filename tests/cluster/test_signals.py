import signal

import pytest

from sdsp.cluster.signals import signals_held


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.parametrize(
    ("presses", "asked", "reached"), [(1, False, 2), (1, True, 1), (2, False, 0)]
)
def test_ctrl_c_waits_for_a_safe_point_unless_it_is_repeated(presses, asked, reached):
    progress = 0
    with pytest.raises(KeyboardInterrupt), signals_held() as release:
        release()
        for _ in range(presses):
            signal.raise_signal(signal.SIGINT)
        progress = 1
        if asked:
            release()
        progress = 2
    assert progress == reached
