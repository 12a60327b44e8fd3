"""Model text to a syntax tree."""
