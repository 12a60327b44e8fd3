"""The model language: reading model text, finding what its parts mean, and editing it."""
