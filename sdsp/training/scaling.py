"""Settings that were chosen for all the domains, made to fit some of them."""

from sdsp.config.trial import TrialConfig

_LEAST_BATCH_SHARE, _LEAST_BATCH = 1 / 8, 64  # smaller batches only take longer
_MOST_L2 = 1e-3  # with more, the embeddings of a small domain learn nothing


def scaled_to(config: TrialConfig, share: float) -> TrialConfig:
    """Under training.scale_to_subset: as if the others' rows had been struck from every batch.

    The loss is a mean, so the embeddings' L2 must grow to keep its weight against each row.
    """
    own = config.training
    if not (own.scale_to_subset and own.domains):
        return config
    batch = max(round(own.batch_size * max(share, _LEAST_BATCH_SHARE)), _LEAST_BATCH)
    l2 = own.l2 if own.embedding_l2 is None else own.embedding_l2
    return config | {
        "training.scale_to_subset": False,
        "training.batch_size": min(max(batch, len(own.domains)), own.batch_size),
        "training.embedding_l2": max(min(l2 / share, _MOST_L2), l2),
    }
