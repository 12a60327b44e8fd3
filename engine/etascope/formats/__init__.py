"""The files that Etascope reads and writes: projects, models, tables, exports and reports."""
