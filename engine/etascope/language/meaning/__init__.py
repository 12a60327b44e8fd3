"""What the parts of a model are to a pharmacologist: its parameters, flows and their roles."""
