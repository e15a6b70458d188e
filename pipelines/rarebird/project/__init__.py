"""A user's own project: the schema of its recipes, and its first files."""
