"""Settings that were chosen for all the domains, made to fit some of them."""

from sdsp.config.trial import TrialConfig

_LEAST_BATCH_SHARE, _LEAST_BATCH = 1 / 8, 64  # smaller batches only take longer
_MOST_L2_FACTOR = 256


def scaled_to(config: TrialConfig, share: float) -> TrialConfig:
    """Under training.scale_to_subset: as if the others' rows had been struck from every batch.

    The loss is a mean, so L2 must grow for each row to keep its weight against it.
    """
    own, factor = config.training, min(1 / share, _MOST_L2_FACTOR)
    if not (own.scale_to_subset and own.domains):
        return config
    batch = max(round(own.batch_size * max(share, _LEAST_BATCH_SHARE)), _LEAST_BATCH)
    return config | {
        "training.scale_to_subset": False,
        "training.batch_size": min(max(batch, len(own.domains)), own.batch_size),
        "training.l2": own.l2 * factor,
        "training.embedding_l2": own.embedding_l2 and own.embedding_l2 * factor,
    }
