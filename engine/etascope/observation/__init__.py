"""Observation models: how what is measured scatters around what the model predicts."""
