"""The algorithms: what each does to a block, and how it combines the results."""
