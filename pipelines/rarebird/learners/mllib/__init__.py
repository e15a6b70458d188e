"""Learners that MLlib fits. What it finds is kept as arrays, and scored without Spark."""
