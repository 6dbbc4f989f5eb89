from hypothesis import given
from hypothesis import strategies as st

from sdsp.config import TrainingConfig
from sdsp.selection.methods.sdsp import Sdsp
from sdsp.training.schedule import Budget, validation_steps


def schedule_of(epochs, steps, interval, rounds):
    budget = Budget.of(TrainingConfig(max_epochs=epochs), steps)
    return list(validation_steps(budget, steps, interval, rounds))


def test_by_default_selection_follows_the_fifth_epoch_and_every_second_one_after():
    schedule = schedule_of(10, 196, 1, Sdsp().rounds)
    assert [due.step for due in schedule] == [196 * epoch for epoch in range(1, 11)]
    assert [due.epoch for due in schedule if due.selects] == [5, 7, 9]


def test_intervals_can_be_fractions():
    schedule = schedule_of(1, 100, 0.4, (0.3, 0.5))
    assert list(schedule) == [(30, 0.3, True), (40, 0.4, False), (80, 0.8, True), (100, 1, False)]


@given(st.floats(0.001, 5), st.floats(0, 5), st.floats(0.001, 5), st.integers(1, 300))
def test_validations_move_forward_to_the_last_epoch(validation, warmup, interval, steps):
    schedule = schedule_of(3, steps, validation, (warmup, interval))
    for series in ([0, *(p.step for p in schedule)], [0, *(p.epoch for p in schedule)]):
        assert series == sorted(set(series))
    assert schedule[-1][:2] == (3 * steps, 3)
