"""The usual structures, chosen from menus."""
