"""Fitting a model to data, and saying how sure the fit is."""
