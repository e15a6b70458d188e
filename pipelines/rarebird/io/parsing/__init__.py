"""From a column's cells to its values. `column_types.py` is the one parser; the rest tells what a cell could mean."""
