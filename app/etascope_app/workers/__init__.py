"""The processes that compute for the window, and their jobs."""
