"""How random effects, parameters and covariates are spread."""
