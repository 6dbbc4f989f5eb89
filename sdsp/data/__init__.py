"""From files and named data sets to encoded rows, in domains and splits."""
