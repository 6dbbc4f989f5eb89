"""Click prediction: the probability of a positive label."""
