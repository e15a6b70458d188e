"""A champion at work: new files scored once each, their drift, and their quality when labels arrive."""
