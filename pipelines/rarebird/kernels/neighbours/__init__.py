"""Distances, nearest neighbours and prototypes."""
