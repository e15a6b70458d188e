"""Bayesian network classifiers, all fitted from joint counts of feature values."""
