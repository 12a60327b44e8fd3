"""The questions that Etascope answers. Each has a folder."""
