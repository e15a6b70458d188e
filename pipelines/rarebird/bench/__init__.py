"""Measure how a run scales, on synthetic tables."""
