"""The sweep folder: its records, and where they are stored."""
