"""The values of data.source: users' own files, and the named data sets."""
