"""Windows of time, measures of each subject, and their statistics."""
