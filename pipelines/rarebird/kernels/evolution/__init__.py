"""Differential evolution and CHC."""
