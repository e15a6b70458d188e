"""Samplers: each weighs the training rows, adds to them or replaces them."""
