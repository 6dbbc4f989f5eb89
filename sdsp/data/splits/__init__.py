"""Assigning each row to a domain and a split."""
