"""Specs: reading them, checking them and the search spaces they describe."""
