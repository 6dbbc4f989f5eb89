"""Trials of several trainings: cheap estimates of transfer, and models that route domains."""
