"""Numbers and lists as a sentence has them."""

import math
from collections.abc import Sequence


def amount(value: float, half_width: float = math.nan, signed: bool = False) -> str:
    """A difference in AUC, with its interval if it has one."""
    if math.isnan(value):
        return "undefined"
    text = f"{value:+z.4f}" if signed else f"{value:z.4f}"
    if math.isnan(half_width):
        return text
    return f"{text} ± {half_width:.4f}" if half_width < 1 else f"{text} ± over 1"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: Sequence[str], most: int | None = None) -> str:
    if most and len(items) > most + 1:
        items = [*items[:most], count_of(len(items) - most, "other")]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def measure_name(measure: str) -> str:
    return {"leave_one_out": "leave-one-out", "shapley": "Shapley"}.get(measure, measure)


def estimator_name(estimator: str) -> str:
    own = {
        "order_free_prototypes": "order-free prototypes",
        "distance": "the learned distance",
        "size": "the size rule",
    }
    return own.get(estimator, estimator.replace("_", " "))


def method_name(method: str) -> str:
    return "SDSP" if method == "sdsp" else f"The method {method}"
