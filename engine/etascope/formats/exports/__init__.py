"""Tables and folders that Etascope writes, each with its record."""
