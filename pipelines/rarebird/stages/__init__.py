"""The stages of a run. Each is a function of the run folder, and reads what earlier ones wrote."""
