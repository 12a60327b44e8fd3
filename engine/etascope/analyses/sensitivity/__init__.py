"""Which parameters and covariates move a measure most."""
