"""The compiled loops. The long axis is innermost in each, so that LLVM vectorises it.

Indices are unsigned where it matters: Numba's check for negative ones stops vectorisation.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from numba.extending import overload
from numpy import float32, ndarray, uint32, uint64

_ZERO, _ONE = float32(0), float32(1)


def kernel(function: Callable[..., Any]) -> Any:
    """Sums may be reordered. NaN and infinity keep their meaning, so divergence still shows."""
    compiled = numba.njit(function, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        compiled.enable_caching()
    return compiled


def _widened(value: Any) -> Any:
    """A float32, or a bfloat16's bits, as a float32."""


def _narrowed(value: Any, like: ndarray) -> Any:
    """A float32 as an element of `like`."""


@overload(_widened)
def _widened_for(value):  # type: ignore[no-untyped-def]
    if value == numba.float32:
        return lambda value: value
    return lambda value: np.uint32(uint32(value) << uint32(16)).view(np.float32)


@overload(_narrowed)
def _narrowed_for(value, like):  # type: ignore[no-untyped-def]
    if like.dtype == numba.float32:
        return lambda value, like: value
    return lambda value, like: np.uint32(np.float32(value).view(np.uint32) + uint32(0x8000)) >> 16


@kernel
def _share(ids: ndarray, row: int, first: int, last: int) -> float32:
    """Of each item in a bag."""
    items = 0
    for column in range(first, last):
        items += ids[row, column] >= 0
    return float32(1) / float32(max(items, 1))


@kernel
def gather(table: ndarray, ids: ndarray, bags: ndarray, numbers: ndarray, out: ndarray) -> None:
    """`bags` are the columns at which each begins, and the last one ends."""
    width, plain = table.shape[1], bags[0]
    after, mean = uint64(out.shape[1] - numbers.shape[1]), np.empty(width, float32)
    for row in range(len(ids)):
        for column in range(plain):
            found, start = uint64(ids[row, column]), uint64(column * width)
            for k in range(width):
                out[row, start + uint64(k)] = _narrowed(table[found, k], out)
        for bag in range(len(bags) - 1):
            share, start = _share(ids, row, bags[bag], bags[bag + 1]), uint64((plain + bag) * width)
            for k in range(width):
                mean[k] = 0
            for column in range(bags[bag], bags[bag + 1]):
                for k in range(width if ids[row, column] >= 0 else 0):
                    mean[k] += share * table[uint64(ids[row, column]), k]
            for k in range(width):
                out[row, start + uint64(k)] = _narrowed(mean[k], out)
        for k in range(numbers.shape[1]):
            out[row, after + uint64(k)] = _narrowed(numbers[row, k], out)


@kernel
def scatter(gradient: ndarray, ids: ndarray, bags: ndarray, table: ndarray) -> None:
    width, plain = table.shape[1], bags[0]
    for row in range(len(ids)):
        for column in range(plain):
            found, start = uint64(ids[row, column]), uint64(column * width)
            for k in range(width):
                table[found, k] += _widened(gradient[row, start + uint64(k)])
        for bag in range(len(bags) - 1):
            share, start = _share(ids, row, bags[bag], bags[bag + 1]), uint64((plain + bag) * width)
            for column in range(bags[bag], bags[bag + 1]):
                found = uint64(ids[row, column])
                for k in range(width if ids[row, column] >= 0 else 0):
                    table[found, k] += share * _widened(gradient[row, start + uint64(k)])


@kernel
def product(weights: ndarray, x: ndarray, edges: ndarray, out: ndarray) -> None:
    """Four inputs at a pass, since loading and storing `out` is what takes the time."""
    inputs, by_four = len(x), len(x) // 4 * 4
    for domain in range(len(weights)):
        start, end = uint64(edges[domain]), uint64(edges[domain + 1])
        for o in range(len(out)):
            w, y = weights[domain, o], out[o]
            bias = w[inputs] if len(w) > inputs else _ZERO
            for row in range(start, end):
                y[row] = bias
            for k in range(0, by_four, 4):
                a, b, c, d = w[k], w[k + 1], w[k + 2], w[k + 3]
                for row in range(start, end):
                    y[row] += (
                        a * x[k, row] + b * x[k + 1, row] + c * x[k + 2, row] + d * x[k + 3, row]
                    )
            for k in range(by_four, inputs):
                a = w[k]
                for row in range(start, end):
                    y[row] += a * x[k, row]


@kernel
def outer(a: ndarray, b: ndarray, edges: ndarray, out: ndarray) -> None:
    for domain in range(len(out)):
        start, end = uint64(edges[domain]), uint64(edges[domain + 1])
        for o in range(len(a)):
            for k in range(out.shape[2]):
                total = _ZERO
                if k < len(b):
                    for row in range(start, end):
                        total += a[o, row] * b[k, row]
                else:
                    for row in range(start, end):
                        total += a[o, row]
                out[domain, o, k] = total


@kernel
def mix(experts: ndarray, weights: ndarray, out: ndarray) -> None:
    width, rows = out.shape
    for unit in range(width):
        for row in range(rows):
            out[unit, row] = 0
        for e in range(len(weights)):
            own = uint64(e * width + unit)
            for row in range(rows):
                value = _widened(experts[own, row])
                out[unit, row] += (_ZERO if value < 0 else value) * weights[e, row]


@kernel
def unmix(
    gradient: ndarray, experts: ndarray, weights: ndarray, of_experts: ndarray, of_weights: ndarray
) -> None:
    width, rows = gradient.shape
    for e in range(len(weights)):
        for unit in range(width):
            own = uint64(e * width + unit)
            for row in range(rows):
                value, passed = _widened(experts[own, row]), gradient[unit, row]
                passed = passed if value > 0 else _ZERO
                of_weights[e, row] += passed * value
                of_experts[own, row] = _narrowed(passed * weights[e, row], of_experts)


@kernel
def misses(
    guess: ndarray, bias: ndarray, floor: float32, truth: ndarray, edges: ndarray, out: ndarray
) -> None:
    """`out` gets each domain's distance, and `guess` becomes that distance's gradient."""
    for domain in range(len(out)):
        start, end = uint64(edges[domain]), uint64(edges[domain + 1])
        total = np.float64(0)
        for unit in range(len(guess)):
            squares = _ZERO
            for row in range(start, end):
                value = guess[unit, row] + bias[row]
                miss = (floor if value < floor else value) - truth[unit, row]
                squares += miss * miss
                guess[unit, row] = miss if value > floor else _ZERO
            total += squares
        out[domain] = np.sqrt(total)
        scale = float32(1 / out[domain] if total else 0)
        for unit in range(len(guess)):
            for row in range(start, end):
                guess[unit, row] *= scale


@kernel
def _sigmoid(x: float32) -> float32:
    """Within 1e-6. LLVM cannot vectorise exp, so this takes a series to the power of 32."""
    y = min(max(x, float32(-16)), float32(16)) * float32(-1 / 32)
    series = float32(1 / 24) + y * (float32(1 / 120) + y * float32(1 / 720))
    more = y * (_ONE + y * (float32(1 / 2) + y * (float32(1 / 6) + y * series)))
    for _ in range(5):  # squares 1 + more, without rounding its small part away
        more *= more + float32(2)
    return _ONE / (more + float32(2))


@kernel
def pool(
    edges: ndarray,
    items: ndarray,
    users: ndarray,
    queries: ndarray,
    views: ndarray,
    weights: ndarray,
    out: ndarray,
) -> None:
    """A history at a time, so its views are still in the cache when they are summed."""
    aspects, width = queries.shape
    for history in range(len(out)):
        first, last, user = edges[history], edges[history + 1], users[history % len(users)].ravel()
        for row in range(first, last):
            item, view = items[row].ravel(), views[row].ravel()
            for k in range(len(view)):
                view[k] = _sigmoid(item[k] + user[k])
            for m in range(aspects):
                logit = _ZERO
                for k in range(width):
                    logit += views[uint64(row), m, k] * queries[m, k]
                weights[row, m] = logit
        for m in range(aspects * (last > first)):
            highest, total = weights[first:last, m].max(), _ZERO
            for row in range(first, last):
                weights[row, m] = np.exp(weights[row, m] - highest)
                total += weights[row, m]
            for row in range(first, last):
                weights[row, m] = weight = weights[row, m] / total
                for k in range(width):
                    out[history, m, k] += weight * views[uint64(row), m, k]


@kernel
def unpool(
    edges: ndarray,
    gradient: ndarray,
    queries: ndarray,
    views: ndarray,
    weights: ndarray,
    out: ndarray,
    of_items: ndarray,
    of_users: ndarray,
    of_queries: ndarray,
) -> None:
    aspects, width = queries.shape
    for history in range(len(out)):
        user = uint64(history % len(of_users))
        for row in range(uint64(edges[history]), uint64(edges[history + 1])):
            for m in range(aspects):
                weight, lead = weights[row, m], _ZERO
                for k in range(width):
                    lead += gradient[history, m, k] * (views[row, m, k] - out[history, m, k])
                for k in range(width):
                    view = views[row, m, k]
                    pull = gradient[history, m, k] + lead * queries[m, k]
                    of_items[row, m, k] = weight * pull * view * (_ONE - view)
                for k in range(width):
                    of_users[user, m, k] += of_items[row, m, k]
                for k in range(width):
                    of_queries[m, k] += weight * lead * views[row, m, k]
