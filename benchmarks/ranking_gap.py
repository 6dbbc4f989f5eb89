"""Where MSDCR loses to NCF in a finished `msdcr-comparison`, and what other domains could add."""

import argparse

import numpy as np
import pandas as pd

import sdsp
from sdsp.data.loading import load_dataset
from sdsp.tasks.ranking.catalogue import NO_NEGATIVE, Catalogue
from sdsp.tasks.ranking.metrics.ndcg import NdcgAt10
from sdsp.tasks.ranking.training import HeldOutItems

BANDS = [0, 10, 50, np.inf]
PENALTIES = 30, 100, 300, 1000, 3000

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("folder")
result = sdsp.status(options.parse_args().folder, plan="msdcr-comparison")
data = load_dataset(result.plan.settings)
catalogue, names, test = Catalogue.of(data), data.encoder.domains, data.splits["test"].rows

domains = np.repeat(np.arange(len(names)), test.counts)
trained = catalogue.rows_of(test.ids[:, 0])[1][domains, np.arange(len(domains))]
rows = pd.DataFrame(
    {
        model.model: np.mean(
            [
                NdcgAt10().earned(result.ledger.logits(own.trial.proposal.trial))
                for own in model.trials.values()
            ],
            0,
        )
        for model in result.exhibit.models
    }
)
bands = rows.groupby([np.array(names)[domains], pd.cut(trained, BANDS)])
print("Test NDCG@10, by the user's training items in the domain")
print(bands.mean().round(4).assign(rows=bands.size()))

met = np.zeros((catalogue.user_count, len(catalogue.attributes)), np.float32)
met[tuple(data.splits["train"].rows.ids.T)] = 1


def quality(scores, split, domain):
    own = HeldOutItems(data, catalogue, split, domain, 0)
    others = np.take_along_axis(scores[own.users], own.negatives, 1)
    others[own.negatives == NO_NEGATIVE] = -np.inf
    return (
        NdcgAt10()
        .earned(1 + (others[own.owners] >= scores[own.row_users, own.items, None]).sum(1))
        .mean()
    )


print("\nTest NDCG@10 of a ridge regression on histories, its penalty chosen on validation rows")
for domain, name in enumerate(names):
    for reads, inputs in (("its own", met[:, catalogue.domains[domain]]), ("every", met)):
        sizes, directions = np.linalg.eigh(inputs @ inputs.T)
        turned = directions.T @ met
        fits = (directions * (sizes / (sizes + penalty)) @ turned for penalty in PENALTIES)
        best = max(fits, key=lambda scores: quality(scores, "validation", domain))
        print(f"{name}, from {reads} domain: {quality(best, 'test', domain):.4f}")
