"""Find the features worth building, by their gain on held-out rows of the sample."""
