"""The document, its edits, and the pipeline from it to what the window draws."""
