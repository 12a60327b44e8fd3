"""The Fit view."""
