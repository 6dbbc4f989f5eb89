"""From a log to a first spec, for `sdsp init`."""
