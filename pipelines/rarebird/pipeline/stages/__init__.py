"""The stages: each is a function of a `Context`, which `pipeline.graph` wires to the others."""
