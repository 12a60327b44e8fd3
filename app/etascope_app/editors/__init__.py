"""The panels that edit a project."""
