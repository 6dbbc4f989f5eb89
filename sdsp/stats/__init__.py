"""Intervals, verdicts and tests, as pure functions of numbers."""
