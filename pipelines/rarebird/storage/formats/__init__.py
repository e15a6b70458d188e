"""A module per file format. Each plans a file into runs of rows that tasks read apart."""
