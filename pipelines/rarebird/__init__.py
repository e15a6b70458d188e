"""Find the rare class in a large table."""

__version__ = "0.1.0"
