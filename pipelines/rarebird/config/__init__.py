"""Every section of a recipe, each setting described where it is declared. Light enough for DAG files."""
