"""The dialog in which a plot is made into a figure for a paper or a slide."""
