"""General controls and dialogs, from which the editors, the views and the window are built."""
