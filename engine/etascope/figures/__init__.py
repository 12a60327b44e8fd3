"""A figure as plain values, for the screen and for print."""
