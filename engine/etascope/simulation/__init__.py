"""The one event loop, and steady state."""
