"""The graph of stages, and what runs it."""
