"""Practical regimens against the targets."""
