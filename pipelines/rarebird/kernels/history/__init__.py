"""Kernels over events in the order of their entities and times."""
