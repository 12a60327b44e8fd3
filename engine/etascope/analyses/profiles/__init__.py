"""The output over time: the median and bands of each arm."""
