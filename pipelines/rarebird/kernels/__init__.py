"""Compiled loops over arrays. They check no bounds, so their callers validate."""
