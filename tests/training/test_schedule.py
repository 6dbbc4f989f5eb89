from hypothesis import given
from hypothesis import strategies as st

from sdsp.config import SelectionConfig, TrainingConfig
from sdsp.training.schedule import validation_steps


def test_by_default_selection_follows_the_fifth_epoch_and_every_second_one_after():
    schedule = list(validation_steps(TrainingConfig(max_epochs=10), SelectionConfig(), 196))
    assert [pause.step for pause in schedule] == [196 * epoch for epoch in range(1, 11)]
    assert [pause.epoch for pause in schedule if pause.selects] == [5, 7, 9]


def test_intervals_can_be_fractions():
    training = TrainingConfig(max_epochs=1, validation_interval=0.4)
    schedule = validation_steps(training, SelectionConfig(warmup=0.3, interval=0.5), 100)
    assert list(schedule) == [(30, 0.3, True), (40, 0.4, False), (80, 0.8, True), (100, 1, False)]


@given(st.floats(0.001, 5), st.floats(0, 5), st.floats(0.001, 5), st.integers(1, 300))
def test_pauses_move_forward_to_the_last_epoch(validation, warmup, interval, steps):
    training = TrainingConfig(max_epochs=3, validation_interval=validation)
    schedule = list(
        validation_steps(training, SelectionConfig(warmup=warmup, interval=interval), steps)
    )
    for series in ([0, *(p.step for p in schedule)], [0, *(p.epoch for p in schedule)]):
        assert series == sorted(set(series))
    assert schedule[-1][:2] == (3 * steps, 3)
