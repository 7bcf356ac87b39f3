"""Classes of traces: learned from labels, or found without any."""
