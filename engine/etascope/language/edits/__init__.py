"""Changes to model text that keep its comments and spacing."""
