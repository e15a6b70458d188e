"""The PC algorithm: which columns depend on each other directly, and where the data shows a direction."""
