"""The papers' figures and tables, with a verdict on each claim."""

from sdsp.plans.paper import kind as kind
