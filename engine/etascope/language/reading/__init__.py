"""A syntax tree to a checked model."""
