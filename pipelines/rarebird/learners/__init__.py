"""Learners: each fits a model to the blocks and scores encoded rows."""
