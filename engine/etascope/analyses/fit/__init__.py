"""Fits of a project, and the pages about them."""
