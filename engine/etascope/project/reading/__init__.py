"""The meaning of a project's cells, and what is wrong with them."""
