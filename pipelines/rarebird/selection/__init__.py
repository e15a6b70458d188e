"""Selectors: each weighs the features on the training sample."""
