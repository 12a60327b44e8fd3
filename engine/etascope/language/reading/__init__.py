"""Reading a syntax tree into a checked model."""
