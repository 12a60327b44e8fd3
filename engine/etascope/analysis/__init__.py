"""Summaries of a simulated population."""
