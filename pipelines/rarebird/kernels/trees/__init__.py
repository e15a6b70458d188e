"""Growing decision trees, and walking them."""
