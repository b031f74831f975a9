"""Keeping the engine in step with the cluster, and carrying out its decisions."""
