"""How often the oracle's 95% interval holds the true gain, in a simulation where that is known."""

import argparse
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from sdsp.stats.auc import auc, auc_influence
from sdsp.stats.intervals import GROUPS, Estimates

ROW_NOISE = (0.9, 0.3, 0.3)  # shared by all trainings, by one subset's, and of a single one
SEPARATION = np.array([1.25, 1.2])  # of the labels' scores, with and without the source


class World(NamedTuple):
    seed_spread: float  # in separation, from one training to the next
    user_spread: float  # in separation, from one user to the next, whatever the seed
    users: int = 300

    @property
    def true_gain(self) -> float:
        variance = 2 * np.square(ROW_NOISE).sum() + self.seed_spread**2 + self.user_spread**2
        return float(np.subtract(*ndtr(SEPARATION / np.sqrt(variance))))

    def draw(self, seeds: int, random: np.random.Generator) -> Estimates:
        """New test users, some far more active than others, and new seeds."""
        users = np.repeat(np.arange(self.users), random.geometric(0.1, self.users))
        labels = (random.random(len(users)) < random.beta(2, 2, self.users)[users]).astype(float)
        shapes = [len(users), (2, len(users)), (seeds, 2, len(users))]
        noise = sum(random.normal(0, *pair) for pair in zip(ROW_NOISE, shapes, strict=True))
        by_user = random.normal(0, self.user_spread, (2, self.users))[:, users]
        by_seed = random.normal(0, self.seed_spread, (seeds, 2, 1))
        scores = labels * (SEPARATION[:, None] + by_user + by_seed) + noise
        groups = users % GROUPS
        gains = [
            (
                np.array(auc(labels, a) - auc(labels, b)),
                auc_influence(labels, a, groups, GROUPS) - auc_influence(labels, b, groups, GROUPS),
            )
            for a, b in scores
        ]
        return Estimates.of(gains, np.array(len(np.unique(groups))))


WORLDS = {
    "seeds vary most": World(0.15, 0.0),
    "users vary most": World(0.0, 0.4),
    "both vary": World(0.06, 0.3),
    "both vary, 30 users": World(0.06, 0.3, users=30),
}


def coverage(world: World, seeds: int, repeats: int) -> tuple[float, float]:
    """Of the oracle's interval, and of a t interval over the seeds alone."""
    random, covered = np.random.default_rng(seeds), []
    for _ in range(repeats):
        found = world.draw(seeds, random)
        seeds_alone = replace(found, user_variance=0, least_seed_variance=0)
        error = abs(found.mean - world.true_gain)
        covered.append([error <= found.half_width(), error <= seeds_alone.half_width()])
    return tuple(np.mean(covered, 0))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--repeats", type=int, default=2000)
    repeats = options.parse_args().repeats
    for name, world in WORLDS.items():
        for seeds in (2, 5, 20):
            ours, alone = coverage(world, seeds, repeats)
            print(f"{name}, {seeds} seeds: {ours:.1%} (seeds alone {alone:.1%})", flush=True)


if __name__ == "__main__":
    main()
