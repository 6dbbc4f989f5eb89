"""Listing, reading and writing files of rows."""
