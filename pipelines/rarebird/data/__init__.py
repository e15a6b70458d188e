"""A table from ingest to the learners: its profile, columns and classes, its split, its sample and its blocks."""
