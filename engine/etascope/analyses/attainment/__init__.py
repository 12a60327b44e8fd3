"""The share of subjects who meet the targets."""
