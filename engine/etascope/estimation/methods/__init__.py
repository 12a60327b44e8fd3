"""The estimation methods. `registry.py` lists them."""
