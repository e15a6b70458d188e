"""A trained model: its folder, and scoring tables with it."""
