"""The project document, its edits, checks and migrations, and the study that is read from it."""
