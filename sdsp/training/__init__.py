"""The one training loop, its metrics and the models it saves."""
