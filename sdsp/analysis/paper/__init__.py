"""The SDSP paper's figures and tables as numbers, and a verdict on each of its claims."""
