"""What each id did before a row: counts, rates and latest items, as of that row's time."""
