"""From held-out scores to calibrated probabilities, a decision, and how good they are."""
