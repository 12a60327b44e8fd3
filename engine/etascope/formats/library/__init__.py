"""The models and examples that come with Etascope, and the search among them."""
