"""Controls that know how to edit a project, but nothing of pharmacology."""
