"""What a cell's text means: a number, a date, a word or nothing."""
