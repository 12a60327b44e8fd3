"""Model text to a checked model, its derivatives, numpy code, and edits of the text."""
