"""The ways of working out a likelihood."""
