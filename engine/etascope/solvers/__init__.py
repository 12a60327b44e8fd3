"""Exact linear, explicit and stiff solvers. Arrays only; the last axis runs over lanes."""
