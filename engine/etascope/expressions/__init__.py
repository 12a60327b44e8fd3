"""The one expression graph, with its derivatives and its numpy code."""
