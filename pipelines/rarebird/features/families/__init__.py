"""The transformers, a module for each family of features."""
