"""The open project, its undo history, and the processes that compute for the window."""
