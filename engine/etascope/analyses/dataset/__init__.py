"""The simulated study as a table."""
