"""No selection: every domain learns from all."""

from sdsp.protocols.method import Method


class NoSelection(Method, name="none"):
    stackable = True
