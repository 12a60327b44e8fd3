"""The Help menu: the manual, the shortcuts and the version."""
