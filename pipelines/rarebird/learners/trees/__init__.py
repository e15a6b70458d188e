"""Forests, boosting and single trees, all kept in one flat layout of nodes."""
