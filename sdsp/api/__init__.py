"""Wires the stages together. Import these functions from `sdsp` itself."""
