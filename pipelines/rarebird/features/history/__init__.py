"""Features from the events before a row: those of its entities, and those nearby."""
