"""The one loop that takes events in and describes rows, in training and in scoring alike."""

from math import exp, log1p
from typing import NamedTuple

from numpy import ndarray

from sdsp.history.events import Outputs
from sdsp.history.settings import HALF_LIVES, OF_AN_ID, REMEMBERED
from sdsp.operators.kernels import kernel

# An id's row of `overall` has these, and then a count and a sum for each half-life.
FIRST, LAST, ADJUSTED, COUNT, SUM = range(5)
OVERALL_WIDTH = COUNT + 2 * len(HALF_LIVES)
ITEM, EXCESS, WHEN = range(3)  # of one of a user's remembered rows
_FADES = len(HALF_LIVES)
State = tuple[ndarray, ndarray, ndarray, ndarray]  # the rows of `Tables`


class Rows(NamedTuple):
    times: ndarray
    excess: ndarray
    weights: ndarray
    liked: ndarray
    items: ndarray  # a short hash, or 0 for none
    # Places in the tables, or -1 for an empty id.
    in_overall: ndarray  # [rows, ids]
    in_domain: ndarray  # [rows, ids]
    users: ndarray


class Constants(NamedTuple):
    rates: ndarray
    priors: ndarray
    partners: ndarray  # for each id, the one whose rate its own is set against, or -1
    origin: float
    tick: float


@kernel
def replay(
    order: ndarray,
    asked: ndarray,
    seen_by: ndarray,
    rows: Rows,
    state: State,
    fit: Constants,
    now: float,
    first_asked: int,
    out: Outputs,
) -> None:
    """Row `asked[i]` is described once the first `seen_by[i]` events of `order` are taken in.

    `now` is the time of the latest event in `state`. Row r is written to r - `first_asked`.
    """
    taken = 0
    for place in range(len(asked)):
        if taken < seen_by[place]:
            _take_in(order[taken : seen_by[place]], rows, state, fit)
            taken = seen_by[place]
            now = rows.times[order[taken - 1]]
        _describe(asked[place], asked[place] - first_asked, now, rows, state, fit, out)
    _take_in(order[taken:], rows, state, fit)


@kernel
def _take_in(events: ndarray, rows: Rows, state: State, fit: Constants) -> None:
    overall, by_domain, remembered, latest = state
    for row in events:
        time, excess, weight = rows.times[row], rows.excess[row], rows.weights[row]
        for key in range(len(fit.priors)):  # first, while the partners lack this event
            at, partner, expected = rows.in_overall[row, key], fit.partners[key], 0.0
            other = rows.in_overall[row, partner] if partner >= 0 else -1
            if other >= 0:
                expected = overall[other, SUM] / (overall[other, COUNT] + fit.priors[partner])
            if at >= 0:
                overall[at, ADJUSTED] += weight * (excess - expected)
        for key in range(len(fit.priors)):
            at = rows.in_overall[row, key]
            if at < 0:
                continue
            if overall[at, COUNT] == 0:
                overall[at, FIRST] = overall[at, LAST] = time
            for fade in range(_FADES):
                left, count = exp(fit.rates[fade] * (overall[at, LAST] - time)), COUNT + 2 * fade
                overall[at, count] = overall[at, count] * left + weight
                overall[at, count + 1] = overall[at, count + 1] * left + weight * excess
            overall[at, LAST] = time
            by_domain[rows.in_domain[row, key], 0] += weight
            by_domain[rows.in_domain[row, key], 1] += weight * excess
        user = rows.users[row]
        if user < 0 or rows.items[row] == 0:
            continue
        for part in range(3):
            for place in range(REMEMBERED - 1, 0, -1):
                remembered[user, part, place] = remembered[user, part, place - 1]
        remembered[user, ITEM, 0], remembered[user, EXCESS, 0] = rows.items[row], excess
        remembered[user, WHEN, 0] = time - fit.origin
        if rows.liked[row] >= 0 and latest.shape[1] > 0:
            for place in range(latest.shape[1] - 1, 0, -1):
                latest[user, place] = latest[user, place - 1]
            latest[user, 0] = rows.liked[row] + 1  # so that zeros are empty


@kernel
def _describe(
    row: int, to: int, now: float, rows: Rows, state: State, fit: Constants, out: Outputs
) -> None:
    """An id without events keeps the zeros that `out` begins with."""
    overall, by_domain, remembered, latest = state
    numbers, time = out.numbers, rows.times[row]
    for key in range(len(fit.priors)):
        at, prior, column = rows.in_overall[row, key], fit.priors[key], out.first + key * OF_AN_ID
        if at < 0 or overall[at, COUNT] == 0:
            continue
        for fade in range(_FADES):
            # Up to the latest event of any id, so that a stale history does not fade to nothing.
            left = exp(fit.rates[fade] * (overall[at, LAST] - now))
            count = overall[at, COUNT + 2 * fade] * left
            numbers[to, column] = log1p(count)
            numbers[to, column + 1] = overall[at, SUM + 2 * fade] * left / (count + prior)
            column += 2
        here = rows.in_domain[row, key]
        numbers[to, column] = log1p(by_domain[here, 0])
        numbers[to, column + 1] = by_domain[here, 1] / (by_domain[here, 0] + prior)
        numbers[to, column + 2] = overall[at, ADJUSTED] / (overall[at, COUNT] + prior)
        numbers[to, column + 3] = log1p((time - overall[at, FIRST]) / fit.tick)
        numbers[to, column + 4] = log1p((time - overall[at, LAST]) / fit.tick)
        numbers[to, column + 5] = 1
    user, item = rows.users[row], rows.items[row]
    if user < 0:
        return
    column, repeats, total = out.first + len(fit.priors) * OF_AN_ID, 0, 0.0
    for place in range(REMEMBERED - 1, -1, -1):  # so that the latest is written last
        if item != 0 and remembered[user, ITEM, place] == item:
            repeats += 1
            total += remembered[user, EXCESS, place]
            since = max(time - fit.origin - remembered[user, WHEN, place], 0.0)
            numbers[to, column], numbers[to, column + 1] = log1p(repeats), total / (repeats + 1)
            numbers[to, column + 2], numbers[to, column + 3] = log1p(since / fit.tick), 1
    for place in range(latest.shape[1]):
        out.ids[to, out.first_slot + place] = latest[user, place] - 1
