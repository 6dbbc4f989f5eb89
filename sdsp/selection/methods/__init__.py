"""The selection methods. A file here that subclasses `Method` is found by itself."""
