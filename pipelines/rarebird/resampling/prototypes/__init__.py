"""Generators, which reduce a block to a few prototypes for the 1-NN rule, and reducers, which combine those."""
