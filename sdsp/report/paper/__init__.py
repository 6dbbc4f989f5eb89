"""The SDSP paper's figures and tables, drawn from their numbers."""
