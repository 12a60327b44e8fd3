"""How sure a fit is: profiles, bootstraps and the posterior."""
