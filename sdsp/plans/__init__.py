"""Plans: which trials a launch trains, and what it makes of them. One package for each kind."""
