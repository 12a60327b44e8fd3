"""Example projects and icons."""
