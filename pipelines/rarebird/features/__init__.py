"""From columns to features, and from features to one byte per cell."""
