"""An oracle: trainings on subsets of the domains, which measure their transfer."""
