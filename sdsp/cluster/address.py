"""Which cluster a launch uses. Asking does not import Ray."""

import os

JOB_CONFIG = "RAY_JOB_CONFIG_JSON_ENV_VAR"  # Ray sets this for the entry point of a job


def cluster_address(given: str | None) -> str | None:
    """A Ray job uses its own cluster, and does not start a private one on the head."""
    return given or ("auto" if JOB_CONFIG in os.environ else None)
