"""Samplers: each gives every training row a whole-number weight."""
