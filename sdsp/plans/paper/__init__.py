"""The papers' figures and tables, with a verdict on each claim."""
