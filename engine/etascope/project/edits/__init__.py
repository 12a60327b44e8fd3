"""Edits of a project. Each is a pure function from one project to the next."""
