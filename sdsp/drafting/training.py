"""The recipe and the search space that a first spec gets. docs/recipe.md has the evidence."""

import math

from sdsp.config import Settings

_LARGE_LOG = 2_000_000
_MOST_WITH_OWN_EXPERTS, _EXPERTS_FOR_MORE = 8, 4  # domains. More experts only take longer
# Embedding L2 times the training rows. The loss is a mean, so this is one prior for any size.
_PRIOR, _TRAINING_SHARE, _L2_LIMITS = 24, 0.8, (1e-6, 1e-3)
_WITH_HISTORY = {
    "training.id_dropout": 0.4,
    # The history then says most of what an id can, so a wide model only takes longer.
    "search.space.model.embedding_width": [8, 16],
}
_SCALES_WITH_HISTORY = [1, 2]


def with_history(training: Settings) -> Settings:
    """The search still includes the plain values."""
    scales = sorted({*_SCALES_WITH_HISTORY, training["model.layer_scale"] or 1})
    return training | _WITH_HISTORY | {"search.space.model.layer_scale": scales}


def recipe_for(rows: int, crossed: list[str] | None, graded: bool) -> Settings:
    prior = _PRIOR / 2 if graded else _PRIOR  # graded targets are less noisy
    l2 = min(max(prior / (_TRAINING_SHARE * rows), _L2_LIMITS[0]), _L2_LIMITS[1])
    return {
        "model.cross_fields": crossed,
        "model.cross_history": 32 if crossed else None,
        "model.layer_scale": None if crossed else 4,  # with no ids, the layers must do all the work
        "training.learning_rate": 0.01,
        "training.embedding_l2": float(f"{l2:.2g}"),
        "training.averaging": 0.25,
        "training.grading": 2 if graded else None,
    }


def training_for(rows: int, domains: int, crossed: list[str] | None, graded: bool) -> Settings:
    """A key that is None is not written."""
    # Some fifty steps an epoch or more, and room in a batch for every domain's prototypes.
    batch = 2 ** math.ceil(math.log2(max(min(rows / 128, 4096), 16 * domains, 64)))
    recipe = recipe_for(rows, crossed, graded)
    low, high = (float(f"{recipe['training.embedding_l2'] * by:.2g}") for by in (0.1, 4))
    space = {
        "training.learning_rate": {"low": 1e-3, "high": 2e-2, "log": True},
        "training.batch_size": [batch // 2, batch, batch * 2],
        "training.embedding_l2": {"low": low, "high": high, "log": True},
        "training.averaging": [0.25, 0.5],
        "training.grading": [0, 2, 4] if graded else None,
        "model.embedding_width": [16, 32],
        "model.layer_scale": [1, 2, 4],
        "model.experts": sorted({domains, domains + -(-domains // 2), 2 * domains}),
        "selection.method": ["none", "sdsp"],
        "selection.gamma": {"low": 1e-5, "high": 1e-3, "log": True},
        "selection.prototypes": [5, 10, 15, 20],
    }
    return {
        "model.experts": domains if domains <= _MOST_WITH_OWN_EXPERTS else None,
        "model.most_experts": _EXPERTS_FOR_MORE if domains > _MOST_WITH_OWN_EXPERTS else None,
        "selection.method": "none",  # the other selection keys are for when SDSP is drawn
        "selection.gate": "logit",  # the released gate's jump at each new mask costs AUC
        **recipe,
        "training.batch_size": batch,
        **_pace(rows),
        "search.trials": 24,
        **{f"search.space.{key}": values for key, values in space.items()},
    }


def _pace(rows: int) -> Settings:
    is_large = rows >= _LARGE_LOG  # such a log peaks within an epoch or two
    return {
        "selection.warmup": 0.25 if is_large else 1,
        "selection.interval": 0.125 if is_large else 0.5,
        "training.validation_interval": 0.25 if is_large else 0.5,
        "training.patience": 1 if is_large else 3,
        "training.max_epochs": 5 if is_large else 20,
        "search.prune_after": 0.5 if is_large else 2,
    }
