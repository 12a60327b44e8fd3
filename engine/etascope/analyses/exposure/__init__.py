"""Measures such as AUC and Cmax in each subject, by arm."""
