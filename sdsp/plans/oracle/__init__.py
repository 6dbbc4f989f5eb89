"""An oracle: trainings on subsets of the domains, which measure their transfer."""

from sdsp.plans.oracle import kind as kind
