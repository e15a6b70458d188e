"""Places, file formats, and the parsing of cells."""
