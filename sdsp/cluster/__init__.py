"""Ray: starting or joining a cluster, running trials on it, and sending it jobs."""
