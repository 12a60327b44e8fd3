"""Who is simulated: covariates, random effects, residual error and uncertainty."""
