"""Reading users' tables, and keeping what the stages make."""
