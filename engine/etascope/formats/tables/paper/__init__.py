"""A model from a paper's table of parameters, typed or pasted as it is printed."""
