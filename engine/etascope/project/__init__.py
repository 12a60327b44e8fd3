"""The document, its edits, its checks and its migrations."""
