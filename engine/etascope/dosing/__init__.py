"""Regimens and event tables to one ordered schedule."""
