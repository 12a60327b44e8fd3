"""The uncertainty of a fit: profiles, bootstraps and the posterior."""
