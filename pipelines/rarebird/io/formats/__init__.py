"""A module per file format. Each plans a file into parts of rows that tasks read apart."""
