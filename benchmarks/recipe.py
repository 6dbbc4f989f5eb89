"""The recipe against the paper's model: its presets, its parts, and other data and backbones."""

import tempfile
from pathlib import Path

import numpy as np
from common import as_init_would, cases_parser, outcome_of, public_data, with_interval

from sdsp.models import Backbone
from sdsp.spec.keys import is_maskable

arguments = cases_parser(__doc__, "runs/recipe").parse_args()
scratch = tempfile.TemporaryDirectory()
public = public_data(arguments.data.absolute(), Path(scratch.name))
movielens = public["movielens"][1]
OFF = {
    "averaging": {"training.averaging": 0},
    "embedding L2": {"training.embedding_l2": None},
    "histories": {"model.cross_history": 0},
    "the cross": {"model.cross_fields": None},
    "wider embeddings": {"model.embedding_width": 16},
    "wider layers": {"model.layer_scale": 1},
}
PAPER = {key: value for part in OFF.values() for key, value in part.items()}


def aucs(spec: str, changes: dict, seeds: int, split: str = "validation") -> np.ndarray:
    each = (changes | {"training.seed": seed + 1} for seed in range(seeds))
    outcomes = (outcome_of(spec, own, arguments.out / spec) for own in each)
    return np.array([getattr(outcome, split).overall["auc"] for outcome in outcomes])


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def presets() -> None:
    for spec in ("movielens", "movielens-best", "movielens-graded"):
        scores = (aucs(spec, movielens, 5, split) for split in ("validation", "test"))
        show(spec, *(f"{own.mean():.4f} (SD {own.std(ddof=1):.4f})" for own in scores))


def parts() -> None:
    whole = aucs("movielens-best", movielens, 3)
    for name, off in OFF.items():
        without = aucs("movielens-best", movielens | off, 3)
        show(f"without {name}", f"{without.mean():.4f}", with_interval(without - whole))


def data() -> None:
    for name in ("amazon", "douban", "kuairand", "xmarket"):
        spec, recipe = public[name][0], as_init_would(*public[name])
        plain = recipe | PAPER | {"selection.gate": "released"}
        # The plain model gets the better of two rates, and the recipe no such choice.
        rates = [plain | {"training.learning_rate": rate} for rate in (0.003, 0.01)]
        plain = max(rates, key=lambda own: aucs(spec, own, 5).mean())
        graded = [as_init_would(*public[name], graded=True)] * (name != "kuairand")
        base = aucs(spec, plain, 5, "test")
        gains = (with_interval(aucs(spec, own, 5, "test") - base) for own in (recipe, *graded))
        wider = aucs(spec, recipe | {"model.layer_scale": 4}, 5) - aucs(spec, recipe, 5)
        show(name, f"{base.mean():.4f}", with_interval(wider), *gains)


def models() -> None:
    """On Douban, where a training is short."""
    for backbone in Backbone.registry:
        recipe = as_init_would(*public["douban"])
        recipe |= {"model.backbone": backbone, "selection.method": "none"}
        recipe = {
            k: v for k, v in recipe.items() if k == "selection.method" or "selection" not in k
        }
        if not is_maskable(backbone):
            del recipe["model.experts"]
        base, whole = aucs("douban", recipe | PAPER, 2), aucs("douban", recipe, 2)
        show(backbone, f"{base.mean():.4f}", f"{whole.mean():.4f}")


for table in (presets, parts, data, models):
    if table.__name__.startswith(tuple(arguments.only) or ""):
        table()
