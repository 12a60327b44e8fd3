"""The pages of results. Each shows one analysis."""
