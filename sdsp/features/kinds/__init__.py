"""One kind of feature in each file. A subclass of `Feature` here is found by its registry."""
